// The softmax of given scores within each group, and its gradient.
#include "softmax.h"

namespace pyg {
namespace {

struct Call {
  PackedCSR groups;
  Table scores;
  Table grad, weights;  // If given, the result is the gradient of the scores.
  Array<const double> slope;
  int64_t num_threads;
  Table out;
};

template <class T>
void softmax(const Call& call) {
  Chunks chunks(call.groups);
  int64_t slots = call.groups.num_slots(), heads = call.out.width;
  require(heads > 0 && call.slope.size == 1 && (call.scores || call.grad));
  auto scores = call.scores.if_given<T>(slots, heads);
  auto grad = call.grad.if_given<T>(slots, heads);
  auto weights = grad ? call.weights.as<T>(slots, heads) : Matrix<T>();
  auto out = call.out.as<T>(slots, heads);
  T slope = static_cast<T>(call.slope[0]);

  chunks.run<T>(heads, call.num_threads, [&](auto lanes, Range rows, int64_t) {
    using L = decltype(lanes);
    Scratch<T> first, second;
    for (int64_t group = rows.begin; group < rows.end; ++group) {
      Row row = call.groups[group];
      int64_t size = row.size * heads;
      T *values = first.take(size), *others = second.take(size);
      if (grad) {
        read_slots(values, grad, row);
        read_slots(others, weights, row);
        softmax_backward_in_place(values, others, row.size, heads);
        if (scores) read_slots(others, scores, row);
        if (scores) times_slopes<L>(values, others, slope, size);
      } else {
        read_slots(values, scores, row);
        times_slopes<L>(values, values, slope, size);
        softmax_in_place<L>(values, row.size, heads);
      }
      write_slots(out, values, row);
    }
  });
}

}  // namespace

PYG_ENTRY(pyg_softmax, Call) {
  with_type_of(call.out, [&](auto zero) { softmax<decltype(zero)>(call); });
}

}  // namespace pyg
