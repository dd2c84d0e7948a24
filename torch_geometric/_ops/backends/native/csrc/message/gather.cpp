// Copies `x[from[k]]` to `out[k]`.
#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {
namespace {

struct Call {
  Index from;
  Table x;
  int64_t num_threads;
  Table out;
};

template <class L, class T>
void copy_rows(const Call call, Range own, Matrix<T> x, Matrix<T> out) {
  constexpr int64_t kLead = 8;
  const bool is_cached = call.x.rows * x.width < 1 << 18;
  for (int64_t k = own.begin; k < own.end; ++k) {
    if (!is_cached && k + kLead < own.end) x.expect(call.from[k + kLead]);
    int64_t source = call.from[k];
    require(is_below(source, call.x.rows));
    T *to = out[k], *from = x[source];
    L::each(x.width, [=](auto at) { at.set(to, at(from)); });
  }
}

template <class T>
void gather_rows(const Call& call) {
  int64_t count = call.from.size, width = call.x.width;
  auto x = call.x.as<T>(call.x.rows, width), out = call.out.as<T>(count, width);
  int64_t threads = threads_for(count, width, call.num_threads);
  share_rows(count, threads, [&](const Range own) {
    on_lanes<T>(
        [&](auto lanes) { copy_rows<decltype(lanes)>(call, own, x, out); });
  });
}

}  // namespace

PYG_ENTRY(pyg_gather_rows, Call) {
  with_type_of(call.x, [&](auto zero) { gather_rows<decltype(zero)>(call); });
}

}  // namespace pyg
