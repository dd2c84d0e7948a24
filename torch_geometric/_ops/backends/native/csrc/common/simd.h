// Compiles a loop for each vector width, and picks one as it runs. Arithmetic
// on rows of features is written once, for vectors and for scalars.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "abi.h"
#include "vector.h"

#ifdef _MSC_VER
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

#ifdef PYG_GNU_EXTENSIONS
#define PYG_FLATTEN __attribute__((flatten, noinline))
#define PYG_UNROLL _Pragma("GCC unroll 8")
#define PYG_LANES _Pragma("omp simd")
#define PYG_LANES_INTO_MASK _Pragma("omp simd reduction(| : mask)")
#else
#define PYG_FLATTEN
#define PYG_UNROLL
#define PYG_LANES
#define PYG_LANES_INTO_MASK
#endif

// The tests lower this, to run the narrower form too.
#ifndef PYG_MAX_VECTOR_BITS
#define PYG_MAX_VECTOR_BITS 512
#endif

namespace pyg {

// Compiles `work` and all that it calls for vectors of this size.
template <int kBytes>
struct Compiled {
  template <class Work>
  PYG_FLATTEN static void call(Work& work) {
    work();
  }
};

#if defined(PYG_GNU_EXTENSIONS) && defined(__x86_64__)
#define PYG_HAS_AVX
template <>
struct Compiled<32> {
  template <class Work>
  __attribute__((target("avx2,fma"))) PYG_FLATTEN static void call(Work& work) {
    work();
  }
};

template <>
struct Compiled<64> {
  template <class Work>
  __attribute__((target("avx512f,avx2,fma"))) PYG_FLATTEN static void call(
      Work& work) {
    work();
  }
};
#endif

template <int kBytes>
using Width = std::integral_constant<int, kBytes>;

template <int kBytes, class Work>
void on_width(Work& work) {
  auto body = [&] { work(Width<kBytes>()); };
  Compiled<kBytes>::call(body);
}

#if defined(__x86_64__) || defined(_M_X64)
constexpr int kMostBytes = PYG_MAX_VECTOR_BITS / 8;

// The widest registers that both the processor and the system support.
inline int find_vector_bytes() {
  auto cpuid = [](int leaf, int word) -> unsigned {
    int words[4];
#ifdef _MSC_VER
    __cpuidex(words, leaf, 0);
#else
    __cpuid_count(leaf, 0, words[0], words[1], words[2], words[3]);
#endif
    return words[word];
  };
  constexpr unsigned kFmaAndXsave = 1 << 12 | 1 << 27;
  constexpr unsigned kAvx2 = 1 << 5, kAvx512 = 1 << 16;
  constexpr unsigned kSavesAvx = 0x06, kSavesAvx512 = 0xe6;
  if (cpuid(0, 0) < 7 || (~cpuid(1, 2) & kFmaAndXsave)) return 16;
#if defined(_MSC_VER) && !defined(__clang__)
  auto saved = static_cast<unsigned>(_xgetbv(0));
#else
  unsigned saved;
  __asm__ __volatile__("xgetbv" : "=a"(saved) : "c"(0) : "edx");
#endif
  if (!(cpuid(7, 1) & kAvx2) || (~saved & kSavesAvx)) return 16;
  return !(cpuid(7, 1) & kAvx512) || (~saved & kSavesAvx512) ? 32 : 64;
}
#else
constexpr int kMostBytes = 16;

inline int find_vector_bytes() { return 16; }
#endif

inline int vector_bytes() {
  static const int bytes = find_vector_bytes();
  return bytes;
}

// Calls `work` with the widest `Width` of the processor, up to so many bytes.
template <int kBytes, class Work>
void on_vectors(Work work) {
#ifdef PYG_HAS_AVX
  if constexpr (kBytes >= 64 && kMostBytes >= 64) {
    if (vector_bytes() >= 64) return on_width<64>(work);
  }
  if constexpr (kBytes >= 32 && kMostBytes >= 32) {
    if (vector_bytes() >= 32) return on_width<32>(work);
  }
#endif
  on_width<16>(work);
}

// Its last bit depends on whether the processor multiplies and adds at once.
template <class T, int kBytes>
PYG_INLINE T add_square(T sum, T value, Width<kBytes>) {
#ifndef __aarch64__
  if constexpr (kBytes < 32) return sum + value * value;
#endif
  return std::fma(value, value, sum);
}

inline int lowest_bit(unsigned mask) {
#ifdef _MSC_VER
  unsigned long bit;
  _BitScanForward(&bit, mask);
  return static_cast<int>(bit);
#else
  return __builtin_ctz(mask);
#endif
}

// Some columns of any row: as many as a `V` holds.
template <class T, class V>
struct Columns {
  int64_t first;

  V operator()(const T* row) const {
    if constexpr (std::is_same_v<T, V>) {
      return row[first];
    } else {
      return VectorOf<T, sizeof(V)>::load(row + first);
    }
  }

  void set(T* row, V values) const {
    if constexpr (std::is_same_v<T, V>) {
      row[first] = values;
    } else {
      VectorOf<T, sizeof(V)>::store(row + first, values);
    }
  }

  void add(T* row, V values) const { set(row, (*this)(row) + values); }

  static V all(T value) { return value - V{}; }
};

// Visits the heads of one edge, in vectors of 16 bytes where there are enough.
template <class T, class Work>
void each_head(int64_t heads, Work work) {
  using Some = typename VectorOf<T, 16>::Type;
  constexpr int64_t kStep = sizeof(Some) / sizeof(T);
  int64_t head = 0;
  for (; head + kStep <= heads; head += kStep) work(Columns<T, Some>{head});
  for (; head < heads; ++head) work(Columns<T, T>{head});
}

template <class Scalar, int kBytes>
struct Lanes {
  using T = Scalar;
  using V = typename VectorOf<T, kBytes>::Type;
  using At = Columns<T, V>;
  static constexpr int64_t kCount = sizeof(V) / sizeof(T);
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  template <class Body>
  static void each(int64_t width, Body body) {
    int64_t c = 0;
    for (; c + kCount <= width; c += kCount) body(At{c});
    for (; c < width; ++c) body(Columns<T, T>{c});
  }

  template <class Term>
  static T sum(int64_t width, Term term) {
    V sums{};
    int64_t c = 0;
    for (; c + kCount <= width; c += kCount) sums += term(At{c});
    T total = fold(sums);
    for (; c < width; ++c) total += term(Columns<T, T>{c});
    return total;
  }

  // Writes the sum of `term` over the columns of each head.
  template <class Term>
  static void sum_by_head(T* out, int64_t heads, int64_t channels, Term term) {
    int64_t head = 0;
    if constexpr (kHasQuads) {  // Four share the work of adding their lanes.
      for (; head + 4 <= heads && channels % kCount == 0; head += 4) {
        V a{}, b{}, c{}, d{};
        int64_t end = (head + 1) * channels;
        for (int64_t i = head * channels; i < end; i += kCount) {
          a += term(At{i});
          b += term(At{i + channels});
          c += term(At{i + 2 * channels});
          d += term(At{i + 3 * channels});
        }
        Columns<T, Quad>{head}.set(
            out, fold_four(to_quad(a), to_quad(b), to_quad(c), to_quad(d)));
      }
    }
    for (; head < heads; ++head) {
      out[head] = sum(channels, [=](auto at) {
        return term(decltype(at){at.first + head * channels});
      });
    }
  }

  static T dot(const T* a, const T* b, int64_t width) {
    return sum(width, [=](auto at) { return at(a) * at(b); });
  }

  static void fill(T* row, T value, int64_t width) {
    each(width, [=](auto at) { at.set(row, at.all(value)); });
  }

  static void copy(T* out, const T* row, int64_t width) {
    each(width, [=](auto at) { at.set(out, at(row)); });
  }

  static void add_times(T* out, T factor, const T* row, int64_t width) {
    each(width, [=](auto at) { at.add(out, factor * at(row)); });
  }

  // For values of at most zero. A NaN stays one.
  template <class X>
  static X exp(X x) {
    if constexpr (std::is_same_v<X, T>) {
      return std::exp(x);
    } else if constexpr (std::is_same_v<T, double>) {
      return X{std::exp(x[0]), std::exp(x[1])};
    } else {
      // As 2^n e^r. Adding this constant leaves n + 127 in the lowest bits.
      constexpr float kRounder = 12582912.0f + 127.0f;
      X rounded = x * 1.44269504f + kRounder, n = rounded - kRounder;
      X r = x - n * 0.693145752f - n * 1.42860677e-6f, square = r * r;
      X low = (0.5f + r * (1 / 6.0f)) + square * (1 / 24.0f + r * (1 / 120.0f));
      X high = 1 / 720.0f + r * (1 / 5040.0f);
      X series = 1.0f + (r + square * (low + square * square * high));
      return where(x < -87.0f, X{},
                   series * VectorOf<T, kBytes>::as_exponent(rounded));
    }
  }

  // Keeps `work` a function of its own, so that its callers compile quickly.
  template <class Work>
  static void call(Work work) {
    Compiled<kBytes>::call(work);
  }

 private:
  static constexpr bool kHasQuads = std::is_same_v<T, float>;
  using Quad = typename VectorOf<T, 16>::Type;

  static Quad to_quad(V v) {
    if constexpr (kCount == 8) {
      return Quad{v[0], v[1], v[2], v[3]} + Quad{v[4], v[5], v[6], v[7]};
    } else {
      return v;
    }
  }

  static T fold(V v) {
    if constexpr (kHasQuads) {
      Quad q = to_quad(v);
      return (q[0] + q[2]) + (q[1] + q[3]);
    } else {
      return v[0] + v[1];
    }
  }

  static Quad fold_four(Quad a, Quad b, Quad c, Quad d) {
    Quad ab = Quad{a[0], b[0], a[1], b[1]} + Quad{a[2], b[2], a[3], b[3]};
    Quad cd = Quad{c[0], d[0], c[1], d[1]} + Quad{c[2], d[2], c[3], d[3]};
    return Quad{ab[0], ab[1], cd[0], cd[1]} + Quad{ab[2], ab[3], cd[2], cd[3]};
  }
};

// Calls `work` with the widest `Lanes` that pay. These kernels wait for memory,
// so AVX-512 has no form of its own. Few train in float64, which has just one.
template <class T, class Work>
void on_lanes(Work work) {
  auto body = [&](auto width) { work(Lanes<T, decltype(width)::value>()); };
  // The width sets the order of a sum, so all compilers choose it alike.
  if constexpr (std::is_same_v<T, float> && kMostBytes >= 32) {
    if (vector_bytes() >= 32) return on_width<32>(body);
  }
  on_width<16>(body);
}

}  // namespace pyg
