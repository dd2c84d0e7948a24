// Makes a batch from the slices that some graphs have of stored tensors.
#include <algorithm>
#include <cstring>

#include "../common/abi.h"

namespace pyg {
namespace {

using Numbers = Array<const int64_t>;

// A stored tensor as [outer, length, inner], which is cut along its length.
struct Column {
  const char* data;
  int64_t outer, length, inner;
  int64_t outer_step, step, inner_step;  // In values.
  int64_t item_size;
  Numbers slices;

  Range checked(int64_t begin, int64_t end) const {
    require(0 <= begin && begin <= end && end <= length);
    return {begin, end};
  }

  void copy(char* out, int64_t line, Range rows) const {
    const int64_t row_bytes = inner * item_size;
    if (row_bytes == 0 || rows.size() == 0) return;
    auto at = [&](int64_t row, int64_t k) {
      return data +
             (line * outer_step + row * step + k * inner_step) * item_size;
    };
    bool has_dense_rows = inner == 1 || inner_step == 1;
    if (has_dense_rows && step == inner) {
      std::memcpy(out, at(rows.begin, 0), rows.size() * row_bytes);
      return;
    }
    const int64_t run = has_dense_rows ? inner : 1;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t k = 0; k < inner; k += run, out += run * item_size) {
        std::memcpy(out, at(row, k), run * item_size);
      }
    }
  }
};

struct LocateCall {
  Array<const Column> columns;
  Numbers graphs;
  Array<int64_t> ends;  // [graphs, columns, 2]
  Array<int64_t> ptr;   // [columns, graphs + 1]
};

void locate(const LocateCall& call) {
  const int64_t count = call.graphs.size, width = call.columns.size;
  require(call.ends.size == 2 * count * width &&
          call.ptr.size == width * (count + 1));
  for (int64_t c = 0; c < width; ++c) {
    const Column& column = call.columns[c];
    int64_t* ptr = &call.ptr[c * (count + 1)];
    ptr[0] = 0;
    for (int64_t i = 0; i < count; ++i) {
      int64_t graph = call.graphs[i];
      require(is_below(graph, column.slices.size - 1));
      Range rows =
          column.checked(column.slices[graph], column.slices[graph + 1]);
      require(rows.size() <= INT64_MAX - ptr[i]);
      call.ends[2 * (i * width + c)] = rows.begin;
      call.ends[2 * (i * width + c) + 1] = rows.end;
      ptr[i + 1] = ptr[i] + rows.size();
    }
  }
}

struct Join {
  int64_t column;
  // For an index, the first node of each graph: for its first line, and for the
  // others.
  Numbers nodes[2];
  int64_t is_checked;
  Array<char> out;
  Array<int64_t> bounds;
  Array<int64_t> increments;  // One or two for each graph.
};

struct Grouping {
  Numbers ptr;
  Array<int64_t> batch, copy_of_ptr;
};

struct JoinCall {
  Array<const Column> columns;
  int64_t count;
  Numbers ends;
  Array<const Join> joins;
  Array<const Grouping> groupings;
};

template <class T>
void shift(char* bytes, int64_t size, Range nodes, bool is_checked) {
  T* values = reinterpret_cast<T*>(bytes);
  const uint64_t first = nodes.begin, count = uint64_t(nodes.end) - first;
  bool has_strays = false;
  for (int64_t k = 0; k < size; ++k) {
    has_strays |= uint64_t(values[k]) >= count;
    values[k] = T(uint64_t(values[k]) + first);
  }
  require(!(is_checked && has_strays));
}

void join(const JoinCall& call, const Join& job) {
  const int64_t count = call.count, width = call.columns.size;
  require(is_below(job.column, width) && job.bounds.size == count + 1 &&
          (job.increments.size == count || job.increments.size == 2 * count));
  const Column& column = call.columns[job.column];
  const int64_t size = column.item_size, row_bytes = column.inner * size;
  const bool is_index = job.nodes[0].size > 0;
  require(!is_index ||
          (job.nodes[0].size == count + 1 && job.nodes[1].size == count + 1 &&
           (size == 4 || size == 8)));
  auto rows_of = [&](int64_t i) {
    const int64_t* ends = &call.ends[2 * (i * width + job.column)];
    return column.checked(ends[0], ends[1]);
  };

  job.bounds[0] = 0;
  for (int64_t i = 0; i < count; ++i) {
    require(rows_of(i).size() <= INT64_MAX - job.bounds[i]);
    job.bounds[i + 1] = job.bounds[i] + rows_of(i).size();
    for (int64_t ends = job.increments.size / count, k = 0; k < ends; ++k) {
      job.increments[i * ends + k] = is_index ? job.nodes[k][i] : 0;
    }
  }

  int64_t used = 0;
  for (int64_t line = 0; line < column.outer; ++line) {
    for (int64_t i = 0; i < count; ++i) {
      Range rows = rows_of(i);
      require(rows.size() * row_bytes <= job.out.size - used);
      char* out = job.out.data + used;
      column.copy(out, line, rows);
      used += rows.size() * row_bytes;
      if (!is_index) continue;
      const Numbers& ptr = job.nodes[line > 0];
      (size == 8 ? shift<int64_t>
                 : shift<std::int32_t>)(out, rows.size() * column.inner,
                                        {ptr[i], ptr[i + 1]}, job.is_checked);
    }
  }
  require(used == job.out.size);
}

void group(const Grouping& job) {
  const Numbers& ptr = job.ptr;
  require(ptr.size > 0 && job.copy_of_ptr.size == ptr.size && ptr[0] == 0 &&
          ptr[ptr.size - 1] == job.batch.size);
  for (int64_t i = 0; i + 1 < ptr.size; ++i) {
    require(ptr[i] <= ptr[i + 1] && ptr[i + 1] <= job.batch.size);
    std::fill_n(job.batch.data + ptr[i], ptr[i + 1] - ptr[i], i);
  }
  std::copy_n(ptr.data, ptr.size, job.copy_of_ptr.data);
}

}  // namespace

PYG_ENTRY(pyg_locate_slices, LocateCall) { locate(call); }

PYG_ENTRY(pyg_join_slices, JoinCall) {
  require(is_below(call.count, call.ends.size + 1) &&
          call.ends.size == 2 * call.count * call.columns.size);
  for (int64_t i = 0; i < call.joins.size; ++i) join(call, call.joins[i]);
  for (int64_t i = 0; i < call.groupings.size; ++i) group(call.groupings[i]);
}

}  // namespace pyg
