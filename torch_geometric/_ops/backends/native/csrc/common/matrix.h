// Matrices of features, as Python describes them and as kernels read them.
#pragma once

#include "abi.h"

namespace pyg {

template <class T>
struct Matrix {
  T* data = nullptr;
  int64_t width = 0;
  bool is_given = false;

  explicit operator bool() const { return is_given; }

  T* operator[](int64_t row) const { return data + row * width; }

  // A hint may name any row, so its address is no pointer.
  void expect(int64_t row, int64_t first, int64_t count) const {
    uint64_t start = reinterpret_cast<uint64_t>(data) +
                     (uint64_t(row) * width + first) * sizeof(T);
    for (uint64_t byte = 0; byte < count * sizeof(T); byte += 64) {
      prefetch(reinterpret_cast<const void*>(start + byte));
    }
  }

  void expect(int64_t row) const { expect(row, 0, width); }
};

// A contiguous matrix of float32 or float64.
struct Table {
  void* data;
  int64_t rows, width;
  int64_t item_size;  // Zero if the argument is absent.

  explicit operator bool() const { return item_size != 0; }

  template <class T>
  Matrix<T> as(int64_t num_rows, int64_t num_columns) const {
    require(item_size == sizeof(T) && rows == num_rows && width == num_columns);
    return {static_cast<T*>(data), width, true};
  }

  template <class T>
  Matrix<T> if_given(int64_t num_rows, int64_t num_columns) const {
    return *this ? as<T>(num_rows, num_columns) : Matrix<T>();
  }
};

// Calls `work` with a zero of the table's type.
template <class Work>
void with_type_of(const Table& table, Work work) {
  table.item_size == 4 ? work(0.0f) : work(0.0);
}

// A sum to which all rows add, such as the gradient of a parameter. Each chunk
// of rows has its own part, so the threads cannot change the order.
template <class T>
class SharedSum {
 public:
  SharedSum(const Matrix<T>& out, int64_t rows, int64_t num_chunks)
      : out_(out.data),
        size_(rows * out.width),
        stride_(size_ + 16),  // No two chunks share a line of the cache.
        parts_(stride_ * num_chunks) {}

  T* part(int64_t chunk) { return parts_.data() + chunk * stride_; }

  void finish() {
    std::vector<double> sums(size_);
    for (int64_t start = 0; start < length(parts_); start += stride_) {
      for (int64_t i = 0; i < size_; ++i) sums[i] += parts_[start + i];
    }
    for (int64_t i = 0; i < size_; ++i) out_[i] = static_cast<T>(sums[i]);
  }

 private:
  T* out_;
  int64_t size_, stride_;
  std::vector<T> parts_;
};

}  // namespace pyg
