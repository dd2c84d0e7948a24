// Statistics of groups of rows, in passes over the rows as they lie.
#include <utility>

#include "../common/matrix.h"
#include "../common/parallel.h"
#include "../common/simd.h"

namespace pyg {
namespace {

struct Groups {
  Index index;
  int64_t size, num_threads;
};

// Each thread reads the whole index, and takes the rows of its own groups. So
// no thread count changes a bit.
struct Share {
  Index index;
  int64_t size;
  Range own;

  template <class Work>
  void each_row(Work work) const {
    for (int64_t k = 0; k < index.size; ++k) {
      int64_t group = index[k];
      require(is_below(group, size));
      if (own.begin <= group && group < own.end) work(k, group);
    }
  }

  template <class L, class T>
  void fill(Matrix<T> table, typename L::T value) const {
    if (table) L::fill(table[own.begin], value, own.size() * table.width);
  }
};

// `size` must be that of a table, which bounds it.
template <class T, class Work>
void share_out(const Groups& groups, int64_t width, Work work) {
  const int64_t size = groups.size;
  int64_t threads = threads_for(groups.index.size, width, groups.num_threads);
  share_rows(size, threads, [&](const Range own) {
    Share share{groups.index, size, own};
    on_lanes<T>([&](auto lanes) { work(lanes, share); });
  });
}

struct MomentsCall {
  Groups groups;
  Table x, count, mean, var, centered;
};

template <class T>
void moments(const MomentsCall& call) {
  const int64_t rows = call.groups.index.size, size = call.groups.size;
  const int64_t width = call.x.width;
  const auto x = call.x.as<T>(rows, width);
  const auto centered = call.centered.if_given<T>(rows, width);
  const auto count = call.count.as<T>(size, 1);
  const auto mean = call.mean.as<T>(size, width),
             var = call.var.as<T>(size, width);

  share_out<T>(call.groups, width, [=](auto lanes, const Share share) {
    using L = decltype(lanes);
    auto divide = [=](Matrix<T> sums) {
      for (int64_t group = share.own.begin; group < share.own.end; ++group) {
        T *row = sums[group], divisor = *count[group];
        L::each(width, [=](auto at) { at.set(row, at(row) / divisor); });
      }
    };
    std::vector<int64_t> sizes(share.own.size());  // A float stops at 2^24.
    share.fill<L>(mean, 0);
    share.fill<L>(var, 0);
    share.each_row([&](int64_t k, int64_t group) {
      ++sizes[group - share.own.begin];
      L::each(width, [=](auto at) { at.add(mean[group], at(x[k])); });
    });
    for (int64_t i = 0; i < length(sizes); ++i) {
      *count[share.own.begin + i] = T(std::max<int64_t>(sizes[i], 1));
    }
    divide(mean);
    share.each_row([=](int64_t k, int64_t group) {
      L::each(width, [=](auto at) {
        auto deviation = at(x[k]) - at(mean[group]);
        if (centered) at.set(centered[k], deviation);
        at.add(var[group], deviation * deviation);
      });
    });
    divide(var);
  });
}

// Writes `(x - center) * scale + bias`. Given `others`, it also adds up `x` and
// `x * others` by group.
struct ScaleCall {
  Groups groups;
  Table x, center, scale, bias, others;
  Table out, centered, sums, dots;
};

template <class T>
void scale_rows(const ScaleCall& call) {
  const int64_t rows = call.groups.index.size, size = call.groups.size;
  const int64_t width = call.x.width;
  const auto x = call.x.as<T>(rows, width), out = call.out.as<T>(rows, width);
  const auto scale = call.scale.as<T>(size, width);
  const auto center = call.center.if_given<T>(size, width);
  const auto bias = call.bias.if_given<T>(size, width);
  const auto others = call.others.if_given<T>(rows, width);
  const auto centered = call.centered.if_given<T>(rows, width);
  const auto sums = call.sums.if_given<T>(size, width);
  const auto dots = call.dots.if_given<T>(size, width);
  require(bool(others) == bool(sums) && bool(others) == bool(dots));

  share_out<T>(call.groups, width, [=](auto lanes, const Share share) {
    using L = decltype(lanes);
    share.fill<L>(sums, 0);
    share.fill<L>(dots, 0);
    share.each_row([=](int64_t k, int64_t group) {
      L::each(width, [=](auto at) {
        auto value = center ? at(x[k]) - at(center[group]) : at(x[k]);
        if (centered) at.set(centered[k], value);
        value = value * at(scale[group]);
        at.set(out[k], bias ? value + at(bias[group]) : value);
      });
      if (!others) return;
      L::each(width, [=](auto at) {
        at.add(sums[group], at(x[k]));
        at.add(dots[group], at(x[k]) * at(others[k]));
      });
    });
  });
}

// A NaN is the extreme of its group, and an empty group gets zeros.
struct ExtremesCall {
  Groups groups;
  int64_t is_max;
  Array<std::uint8_t> wins;  // Whether a value is its group's extreme.
  Table x, out, ties;
};

template <class T>
void extremes(const ExtremesCall& call) {
  const int64_t rows = call.groups.index.size, size = call.groups.size;
  const int64_t width = call.x.width;
  const auto x = call.x.as<T>(rows, width);
  const auto out = call.out.as<T>(size, width),
             ties = call.ties.as<T>(size, width);
  const bool is_max = call.is_max;
  std::uint8_t* const wins = call.wins.data;
  require(call.wins.size == rows * width);

  share_out<T>(call.groups, width, [=](auto lanes, const Share share) {
    using L = decltype(lanes);
    std::vector<char> is_met(share.own.size());
    share.fill<L>(out, 0);
    share.fill<L>(ties, 0);
    share.each_row([&](int64_t k, int64_t group) {
      const T* row = x[k];
      T* best = out[group];
      if (!std::exchange(is_met[group - share.own.begin], true)) {
        return L::copy(best, row, width);
      }
      L::each(width, [=](auto at) {
        auto value = at(row), old = at(best);
        auto better = where(is_max ? old < value : value < old, value, old);
        at.set(best, where(value == value, better, value));
      });
    });
    share.each_row([=](int64_t k, int64_t group) {
      const T *row = x[k], *best = out[group];
      T* count = ties[group];
      std::uint8_t* is_best = wins + k * width;
      L::each(width, [=](auto at) {
        at.add(count, where(at(row) == at(best), at.all(1), at.all(0)));
      });
      PYG_LANES
      for (int64_t c = 0; c < width; ++c) is_best[c] = row[c] == best[c];
    });
  });
}

// Gives each value that wins its group's share.
struct WinnersCall {
  Groups groups;
  Array<const std::uint8_t> wins;
  Table shares, out;
};

template <class T>
void give_to_winners(const WinnersCall& call) {
  const int64_t rows = call.groups.index.size, width = call.shares.width;
  const auto shares = call.shares.as<T>(call.groups.size, width);
  const auto out = call.out.as<T>(rows, width);
  const std::uint8_t* const wins = call.wins.data;
  require(call.wins.size == rows * width);

  share_out<T>(call.groups, width, [=](auto, const Share share) {
    share.each_row([=](int64_t k, int64_t group) {
      const std::uint8_t* is_best = wins + k * width;
      const T* given = shares[group];
      T* row = out[k];
      PYG_LANES
      for (int64_t c = 0; c < width; ++c) {
        T value = given[c];
        row[c] = is_best[c] ? value : 0;
      }
    });
  });
}

}  // namespace

PYG_ENTRY(pyg_group_moments, MomentsCall) {
  with_type_of(call.x, [&](auto zero) { moments<decltype(zero)>(call); });
}

PYG_ENTRY(pyg_scale_rows, ScaleCall) {
  with_type_of(call.x, [&](auto zero) { scale_rows<decltype(zero)>(call); });
}

PYG_ENTRY(pyg_group_extremes, ExtremesCall) {
  with_type_of(call.x, [&](auto zero) { extremes<decltype(zero)>(call); });
}

PYG_ENTRY(pyg_give_to_winners, WinnersCall) {
  with_type_of(call.out,
               [&](auto zero) { give_to_winners<decltype(zero)>(call); });
}

}  // namespace pyg
