// Compiles a loop for each vector width, and picks one as it runs.
#pragma once

#include <cmath>
#include <type_traits>

#ifdef _MSC_VER
#include <intrin.h>
#endif

#ifdef __GNUC__
#define PYG_INLINE __attribute__((always_inline))
#define PYG_LANES _Pragma("omp simd")
#define PYG_LANES_INTO_MASK _Pragma("omp simd reduction(| : mask)")
#else
#define PYG_INLINE
#define PYG_LANES
#define PYG_LANES_INTO_MASK
#endif

namespace pyg {

template <class T, bool kHasFma>
PYG_INLINE inline T add_square(T sum, T value, std::bool_constant<kHasFma>) {
  return kHasFma ? std::fma(value, value, sum) : sum + value * value;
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

// `work` must be `PYG_INLINE`, with all that it calls in its loops. It is told
// whether the processor can multiply and add in one step.
#if defined(__GNUC__) && defined(__x86_64__)

template <class Work>
__attribute__((target("avx512f,avx2,fma"))) void on_avx512(Work work) {
  work(std::true_type());
}

template <class Work>
__attribute__((target("avx2,fma"))) void on_avx2(Work work) {
  work(std::true_type());
}

// The tests lower this, to run the narrower forms too.
#ifndef PYG_MAX_VECTOR_BITS
#define PYG_MAX_VECTOR_BITS 512
#endif

template <class Work>
void on_widest_vectors(Work work) {
  if (PYG_MAX_VECTOR_BITS >= 512 && __builtin_cpu_supports("avx512f")) {
    on_avx512(work);
  } else if (PYG_MAX_VECTOR_BITS >= 256 && __builtin_cpu_supports("avx2") &&
             __builtin_cpu_supports("fma")) {
    on_avx2(work);
  } else {
    work(std::false_type());
  }
}

#else

template <class Work>
void on_widest_vectors(Work work) {
#ifdef __aarch64__  // NEON is always there.
  work(std::true_type());
#else
  work(std::false_type());
#endif
}

#endif

}  // namespace pyg
