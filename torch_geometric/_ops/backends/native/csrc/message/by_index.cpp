// The extreme of `x[from[k]] * weight[k]` for each `to[k]`, and the first `k`
// that has it. It needs no sorted index.
#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {
namespace {

struct Call {
  Index to, from;  // Without `from`, the rows of `x` come in their order.
  Table x, weight;
  int64_t is_max, num_threads;
  Table out;
  Array<int64_t> first;
};

// An edge's number is as wide as a value, so that both fill the same lanes.
template <class T>
using Edge = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;

template <class T>
void find_for_own_rows(const Call call, Range own, Matrix<T> x,
                       Matrix<T> weight, Matrix<T> out) {
  constexpr int64_t kLead = 8;
  const int64_t width = x.width, count = call.to.size;
  const bool is_picked = call.from.width != 0;
  const T sign = call.is_max ? 1 : -1;
  auto owns = [own](int64_t row) { return own.begin <= row && row < own.end; };
  std::vector<Edge<T>> room(own.size() * width, static_cast<Edge<T>>(count));
  Matrix<Edge<T>> firsts{room.data(), width, true};
  std::fill_n(out[own.begin], room.size(), -std::numeric_limits<T>::infinity());

  for (int64_t k = 0; k < count; ++k) {
    if (width >= 8 && k + kLead < count && owns(call.to[k + kLead])) {
      out.expect(call.to[k + kLead]);
      firsts.expect(call.to[k + kLead] - own.begin);
      if (is_picked) x.expect(call.from[k + kLead]);
    }
    int64_t row = call.to[k], source = is_picked ? call.from[k] : k;
    require(is_below(row, call.out.rows) && is_below(source, call.x.rows));
    if (!owns(row)) continue;
    const T factor = weight ? sign * *weight[k] : sign, *values = x[source];
    T* best = out[row];
    Edge<T>*first = firsts[row - own.begin], edge = static_cast<Edge<T>>(k);
    PYG_LANES
    for (int64_t c = 0; c < width; ++c) {
      T value = factor * values[c], held = best[c];
      Edge<T> wins = -Edge<T>(value > held);
      first[c] = (edge & wins) | (first[c] & ~wins);
      best[c] = value > held ? value : held;
    }
  }
  T* best = out[own.begin];
  for (int64_t i = 0; i < length(room); ++i) {
    call.first[own.begin * width + i] = room[i];
    best[i] = room[i] < count ? sign * best[i] : 0;
  }
}

template <class T>
void find_extremes(const Call& call) {
  int64_t count = call.to.size, width = call.x.width, size = call.out.rows;
  require(count < int64_t{1} << 31 && call.first.size == size * width);
  require(count == (call.from.width != 0 ? call.from.size : call.x.rows));
  Matrix<T> x = call.x.as<T>(call.x.rows, width),
            out = call.out.as<T>(size, width);
  Matrix<T> weight = call.weight.if_given<T>(count, 1);

  // Each thread reads the whole index, and keeps to its own rows.
  int64_t threads = threads_for(count + size / 4, width, call.num_threads);
  share_rows(size, threads, [&](const Range own) {
    on_vectors<32>([&](auto) { find_for_own_rows(call, own, x, weight, out); });
  });
}

}  // namespace

PYG_ENTRY(pyg_first_extremes, Call) {
  with_type_of(call.x, [&](auto zero) { find_extremes<decltype(zero)>(call); });
}

}  // namespace pyg
