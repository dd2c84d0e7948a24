// Several reductions at once, of messages that are made as they are needed.
#include "csr.h"
#include "edge_term.h"

namespace pyg {
namespace {

enum Kind : int64_t { kSum, kMean, kMax, kMin, kVar, kSoftmax, kFixedSoftmax };

// `_ops/message/gspmm.py` says what a message is.
struct Inputs {
  PackedCSR by_target;
  Table x, weight, edge_attr, edge_weight, sharpness;
  int64_t is_rectified;
  Array<const int64_t> kinds;
  int64_t num_threads;
};

struct ForwardCall {
  Inputs inputs;
  Table out;  // The rows of one reduction after another.
};

struct BackwardCall {
  Inputs inputs;
  PackedCSR by_source;
  Table out_grad;
  Table summaries;  // Room for what each target's edges need to know.
  Table x_grad, weight_grad, edge_attr_grad, edge_weight_grad, sharpness_grad;
};

// The rows in the summary of a target. They first hold, and for backward then:
//   sum, mean   the sum                    the gradient of a message
//   max, min    the extreme, its ties      the extreme, a winner's gradient
//   var         the mean, the squares      the mean, a deviation's gradient
//   softmax     the peak, total and sum    the peak, gradient / total, result
int64_t rows_in_summary(int64_t kind) {
  return kind <= kMean ? 1 : kind <= kVar ? 2 : 3;
}

template <class T>
struct Messages {
  const PackedCSR& graph;
  int64_t width, summary_width = 0;
  Matrix<T> x, weight, sharpness;
  EdgeTerm<T> term;
  bool is_rectified;
  std::vector<int64_t> kinds;

  explicit Messages(const Inputs& in)
      : graph(in.by_target),
        width(in.x.width),
        x(in.x.as<T>(graph.num_others, width)),
        weight(in.weight.if_given<T>(graph.num_slots(), 1)),
        term(in.edge_attr, in.edge_weight, graph.num_slots(), width),
        is_rectified(in.is_rectified),
        kinds(in.kinds.data, in.kinds.data + in.kinds.size) {
    require(graph.count() >= 0 && width > 0 && !kinds.empty());
    for (int64_t kind : kinds) {
      require(is_below(kind, kFixedSoftmax + 1));
      if (kind >= kSoftmax) sharpness = in.sharpness.as<T>(1, width);
      summary_width += rows_in_summary(kind) * width;
    }
  }

  bool has_any(int64_t from, int64_t to) const {
    return std::any_of(kinds.begin(), kinds.end(), [=](int64_t kind) {
      return from <= kind && kind <= to;
    });
  }

  // Calls `work(kind, number, a, b, c)` with the rows of each reduction.
  template <class Work>
  void each_kind(T* summary, Work work) const {
    for (int64_t number = 0; number < length(kinds); ++number) {
      int64_t rows = rows_in_summary(kinds[number]);
      work(kinds[number], number, summary, summary + (rows > 1) * width,
           summary + (rows - 1) * width);
      summary += rows * width;
    }
  }

  // Returns a message, which it may write into `room`.
  template <class L>
  const T* make(int64_t source, int64_t slot, T* room) const {
    const T* row = x[source];
    if (weight) {
      T factor = *weight[slot];
      L::each(width, [=](auto at) { at.set(room, factor * at(row)); });
      row = room;
    }
    row = term.template added_to<L>(row, slot, room);
    if (!is_rectified) return row;
    L::each(width, [=](auto at) {
      at.set(room, where(at(row) < 0, at.all(0), at(row)));
    });
    return room;
  }

  void expect_edge(int64_t slot) const {
    weight.expect(slot);
    term.features.expect(slot);
  }

  // Fills the summary of a row. The rows after the first need two passes.
  template <class L>
  void summarize(T* summary, Row row, bool takes_two_passes, T* room) const {
    const T* t = sharpness.data;
    each_kind(summary, [&](int64_t kind, int64_t, T* a, T* b, T* c) {
      L::fill(b, 0, width);
      L::fill(c, 0, width);
      if (kind == kMax) L::fill(a, -L::kInfinity, width);
      if (kind == kMin) L::fill(a, L::kInfinity, width);
      if (kind == kVar) L::fill(a, 0, width);
      if (kind >= kSoftmax) L::fill(a, std::numeric_limits<T>::lowest(), width);
    });

    for (int64_t k = 0; k < row.size; ++k) {
      x.expect(row.ahead(k).node);
      expect_edge(row.ahead(k).slot);
      const T* m = make<L>(row[k].node, row[k].slot, room);
      each_kind(summary, [&](int64_t kind, int64_t, T* a, T*, T*) {
        if (kind == kMax) {  // A NaN wins, as in PyTorch.
          L::each(width, [=](auto at) {
            auto larger = where(at(m) > at(a), at(m), at(a));
            at.set(a, where(at(m) == at(m), larger, at(m)));
          });
        } else if (kind == kMin) {
          L::each(width, [=](auto at) {
            auto smaller = where(at(m) < at(a), at(m), at(a));
            at.set(a, where(at(m) == at(m), smaller, at(m)));
          });
        } else if (kind >= kSoftmax) {
          L::each(width, [=](auto at) {
            auto score = at(m) * at(t);
            at.set(a, where(score > at(a), score, at(a)));
          });
        } else {
          L::each(width, [=](auto at) { at.add(a, at(m)); });
        }
      });
    }
    each_kind(summary, [&](int64_t kind, int64_t, T* a, T*, T*) {
      if (kind == kMean || kind == kVar) divide<L>(a, a, T(row.size));
    });

    for (int64_t k = 0; takes_two_passes && k < row.size; ++k) {
      const T* m = make<L>(row[k].node, row[k].slot, room);
      each_kind(summary, [&](int64_t kind, int64_t, T* a, T* b, T* c) {
        if (kind == kMax || kind == kMin) {
          L::each(width, [=](auto at) {
            at.add(b, where(at(m) == at(a), at.all(1), at.all(0)));
          });
        } else if (kind == kVar) {
          L::each(width, [=](auto at) {
            at.add(b, (at(m) - at(a)) * (at(m) - at(a)));
          });
        } else if (kind >= kSoftmax) {
          L::each(width, [=](auto at) {
            auto share = L::exp(at(m) * at(t) - at(a));
            at.add(b, share);
            at.add(c, share * at(m));
          });
        }
      });
    }
  }

  template <class L>
  void divide(T* out, const T* row, T by) const {
    L::each(width, [=](auto at) { at.set(out, at(row) / by); });
  }

  template <class L>
  void divide(T* out, const T* row, const T* by) const {
    L::each(width, [=](auto at) {
      at.set(out, at(row) / where(at(by) == 0, at.all(1), at(by)));
    });
  }
};

template <class T>
void reduce(const ForwardCall& call) {
  const Messages<T> m(call.inputs);
  int64_t targets = m.graph.count(), width = m.width;
  auto out = call.out.as<T>(length(m.kinds) * targets, width);
  bool takes_two_passes = m.has_any(kVar, kFixedSoftmax);

  auto work = [&](auto lanes, Range rows, int64_t) {
    using L = decltype(lanes);
    std::vector<T> summary(m.summary_width), room(width);
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      Row row = m.graph[node];
      m.template summarize<L>(summary.data(), row, takes_two_passes,
                              room.data());
      m.each_kind(summary.data(),
                  [&](int64_t kind, int64_t number, T* a, T* b, T* c) {
                    T* result = out[number * targets + node];
                    if (row.size == 0) {
                      L::fill(result, 0, width);
                    } else if (kind == kVar) {
                      m.template divide<L>(result, b, T(row.size));
                    } else if (kind >= kSoftmax) {
                      m.template divide<L>(result, c, b);
                    } else {
                      std::copy_n(a, width, result);
                    }
                  });
    }
  };
  Chunks(m.graph).run<T>(width, call.inputs.num_threads, work);
}

template <class T>
void summarize_for_backward(const Messages<T>& m, const BackwardCall& call,
                            const Matrix<T>& summaries) {
  int64_t targets = m.graph.count(), width = m.width;
  auto out_grad = call.out_grad.as<T>(length(m.kinds) * targets, width);
  bool reads_edges = m.has_any(kMax, kFixedSoftmax);

  auto work = [&](auto lanes, Range rows, int64_t) {
    using L = decltype(lanes);
    std::vector<T> room(width);
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      Row row = m.graph[node];
      if (row.size == 0) continue;
      if (reads_edges) {
        m.template summarize<L>(summaries[node], row, true, room.data());
      }
      m.each_kind(
          summaries[node], [&](int64_t kind, int64_t number, T* a, T* b, T* c) {
            const T* grad = out_grad[number * targets + node];
            if (kind <= kMean) {
              m.template divide<L>(a, grad, T(kind == kMean ? row.size : 1));
            } else if (kind == kVar) {
              m.template divide<L>(b, grad, T(row.size) / 2);
            } else {
              if (kind >= kSoftmax) m.template divide<L>(c, c, b);
              m.template divide<L>(b, grad, b);
            }
          });
    }
  };
  Chunks(m.graph).run<T>(width, call.inputs.num_threads, work);
}

// Writes the gradient of one message, before its ReLU.
template <class L, class T>
void message_grad(T* out, const Messages<T>& messages, const T* m, T* summary,
                  T* sharpness_grad) {
  int64_t width = messages.width;
  const T* t = messages.sharpness.data;
  L::fill(out, 0, width);
  messages.each_kind(summary, [&](int64_t kind, int64_t, T* a, T* b, T* c) {
    if (kind <= kMean) {
      L::each(width, [=](auto at) { at.add(out, at(a)); });
    } else if (kind <= kMin) {
      L::each(width, [=](auto at) {
        at.add(out, where(at(m) == at(a), at(b), at.all(0)));
      });
    } else if (kind == kVar) {
      L::each(width, [=](auto at) { at.add(out, (at(m) - at(a)) * at(b)); });
    } else {
      L::each(width, [=](auto at) {
        auto share = L::exp(at(m) * at(t) - at(a)) * at(b);
        at.add(out, share);
        if (kind == kFixedSoftmax) return;
        auto score_grad = share * (at(m) - at(c));
        at.add(out, score_grad * at(t));
        // These sum to zero in a row, so the result may be taken from `m`.
        at.add(sharpness_grad, score_grad * (at(m) - at(c)));
      });
    }
  });
  if (!messages.is_rectified) return;
  L::each(width,
          [=](auto at) { at.set(out, where(at(m) <= 0, at.all(0), at(out))); });
}

template <class T>
void reduce_grads(const BackwardCall& call) {
  const Messages<T> m(call.inputs);
  const PackedCSR& graph = call.by_source;
  int64_t width = m.width, slots = graph.num_slots();
  require(graph.count() == m.graph.num_others &&
          graph.num_others == m.graph.count() && slots == m.graph.num_slots());
  auto summaries = call.summaries.as<T>(graph.num_others, m.summary_width);
  auto x_grad = call.x_grad.as<T>(graph.count(), width);
  auto weight_grad = call.weight_grad.if_given<T>(slots, 1);
  auto attr_grad =
      call.edge_attr_grad.if_given<T>(slots, m.term.features.width);
  require(m.term || !attr_grad);
  Matrix<T> projection_grad, sharpness_grad;
  if (m.term.weight) {
    projection_grad = call.edge_weight_grad.as<T>(m.term.depth(), width);
  }
  if (m.sharpness) sharpness_grad = call.sharpness_grad.as<T>(1, width);
  summarize_for_backward(m, call, summaries);

  Chunks chunks(graph);
  SharedSum<T> projection(projection_grad, m.term.depth(), chunks.count());
  SharedSum<T> sharpness(sharpness_grad, 1, chunks.count());
  auto work = [&](auto lanes, Range rows, int64_t chunk) {
    using L = decltype(lanes);
    std::vector<T> room(width), grad(width);
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      Row row = graph[node];
      L::fill(x_grad[node], 0, width);
      for (int64_t k = 0; k < row.size; ++k) {
        int64_t slot = row[k].slot;
        summaries.expect(row.ahead(k).node);
        m.expect_edge(row.ahead(k).slot);
        const T* message = m.template make<L>(node, slot, room.data());
        message_grad<L>(grad.data(), m, message, summaries[row[k].node],
                        sharpness.part(chunk));
        m.term.template pass_back<L>(grad.data(), slot, attr_grad,
                                     projection.part(chunk));
        if (weight_grad) {
          *weight_grad[slot] = L::dot(grad.data(), m.x[node], width);
        }
        L::add_times(x_grad[node], m.weight ? *m.weight[slot] : 1, grad.data(),
                     width);
      }
    }
  };
  chunks.run<T>(width, call.inputs.num_threads, work);
  projection.finish();
  sharpness.finish();
}

}  // namespace

PYG_ENTRY(pyg_reduce_messages, ForwardCall) {
  with_type_of(call.out, [&](auto zero) { reduce<decltype(zero)>(call); });
}

PYG_ENTRY(pyg_reduce_messages_grads, BackwardCall) {
  with_type_of(call.x_grad,
               [&](auto zero) { reduce_grads<decltype(zero)>(call); });
}

}  // namespace pyg
