// Adds `x[from[k]] * weight[k]` to `out[to[k]]`, for one `k` after another.
// That is ordered too, and needs no plan.
#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {
namespace {

// Which end's number of edges divides each term.
enum Mean : int64_t { kNoMean, kOverTo, kOverFrom };

struct Call {
  Index to, from;  // Without `from`, the rows of `x` come in their order.
  Table x, weight;
  int64_t mean;
  int64_t starts_at_zero;
  int64_t num_threads;
  Table out;
};

std::vector<int64_t> count_edges(const Index& index, int64_t size) {
  std::vector<int64_t> counts(size);
  for (int64_t k = 0; k < index.size; ++k) {
    int64_t row = index[k];
    require(is_below(row, size));
    ++counts[row];
  }
  return counts;
}

template <class L, class T>
void add_to_own_rows(const Call call, Range own, Matrix<T> x, Matrix<T> weight,
                     const int64_t* counts, Matrix<T> out) {
  constexpr int64_t kLead = 8;
  const int64_t width = x.width, count = call.to.size;
  const bool is_picked = call.from.width != 0;
  const bool is_cached = (call.x.rows + call.out.rows) * width < 1 << 18;
  auto owns = [own](int64_t row) { return own.begin <= row && row < own.end; };

  if (call.starts_at_zero) L::fill(out[own.begin], 0, own.size() * width);
  for (int64_t k = 0; k < count; ++k) {
    if (!is_cached && k + kLead < count && owns(call.to[k + kLead])) {
      out.expect(call.to[k + kLead]);
      if (is_picked) x.expect(call.from[k + kLead]);
    }
    int64_t row = call.to[k], source = is_picked ? call.from[k] : k;
    require(is_below(row, call.out.rows) && is_below(source, call.x.rows));
    if (!owns(row)) continue;
    T factor = weight ? *weight[k] : 1;
    if (call.mean == kOverFrom) factor /= T(counts[source]);
    L::add_times(out[row], factor, x[source], width);
  }
  for (int64_t row = own.begin; call.mean == kOverTo && row < own.end; ++row) {
    T *sums = out[row], size = T(counts[row]);
    if (size > 1)
      L::each(width, [=](auto at) { at.set(sums, at(sums) / size); });
  }
}

template <class T>
void add_rows(const Call& call) {
  int64_t count = call.to.size, width = call.x.width, size = call.out.rows;
  bool is_picked = call.from.width != 0;
  require(count == (is_picked ? call.from.size : call.x.rows) &&
          is_below(call.mean, is_picked ? 3 : 2));
  auto x = call.x.as<T>(call.x.rows, width);
  auto weight = call.weight.if_given<T>(count, 1);
  auto out = call.out.as<T>(size, width);
  std::vector<int64_t> counts;
  if (call.mean == kOverTo) counts = count_edges(call.to, size);
  if (call.mean == kOverFrom) counts = count_edges(call.from, call.x.rows);

  // Each thread reads the whole index, and adds to its own rows.
  int64_t threads = threads_for(count + size / 4, width, call.num_threads);
  share_rows(size, threads, [&](const Range own) {
    on_lanes<T>([&](auto lanes) {
      add_to_own_rows<decltype(lanes)>(call, own, x, weight, counts.data(),
                                       out);
    });
  });
}

}  // namespace

PYG_ENTRY(pyg_add_rows, Call) {
  with_type_of(call.x, [&](auto zero) { add_rows<decltype(zero)>(call); });
}

}  // namespace pyg
