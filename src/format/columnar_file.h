#pragma once

#include <memory>
#include <vector>

#include "base/byte_source.h"
#include "data/batch.h"

namespace erne {

/// An open Parquet or ORC file.
class ColumnarFile {
 public:
  struct Stored {
    std::string name;
    /// An error if no column type holds it.
    Result<Type> type;
  };
  struct Wanted {
    /// Among `columns`.
    size_t column = 0;
    /// What it will be converted to.
    Type type;
  };

  virtual ~ColumnarFile() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual std::vector<Stored> columns() const = 0;
  [[nodiscard]] virtual uint64_t total_rows() const = 0;
  /// Goes to a row at or before `first_row`, and returns its number.
  virtual Result<uint64_t> start(std::span<const Wanted> wanted, uint64_t first_row) = 0;
  /// Moves on to the next rows, and returns how many they are. 0 is the end.
  virtual Result<size_t> advance(size_t most_rows) = 0;
  /// Those rows, of one of `wanted`.
  virtual Result<Column> column(size_t wanted) = 0;
};

Result<std::unique_ptr<ColumnarFile>> open_parquet(ByteSourcePtr bytes);
Result<std::unique_ptr<ColumnarFile>> open_orc(ByteSourcePtr bytes);

/// With `only`, columns that are not among those may be of types that Erne lacks, and are then left out.
Result<std::vector<Field>> fields_of(const ColumnarFile& file, std::span<const std::string> only);

/// Reads a file as the columns of a table, which it finds by name and converts where their types differ.
class ColumnarReader {
 public:
  /// Columns that are not `wanted` are not read at all, and those that the file `may_lack` are then absent.
  static Result<ColumnarReader> open(std::unique_ptr<ColumnarFile> file, TablePtr table,
                                     const std::vector<bool>& wanted, std::span<const size_t> may_lack,
                                     uint64_t first_row);

  [[nodiscard]] uint64_t total_rows() const { return file_->total_rows(); }
  /// No rows, good or bad, are the end.
  Result<Decoded> next(size_t most_rows, RowCare care = {});

 private:
  ColumnarReader(std::unique_ptr<ColumnarFile> file, TablePtr table)
      : file_(std::move(file)), table_(std::move(table)) {}

  /// Takes the rows out of `stored` that the table cannot hold.
  Result<std::vector<Rejected>> set_misfits_aside(Batch& stored, RowCare care) const;

  std::unique_ptr<ColumnarFile> file_;
  TablePtr table_;
  /// For each column of the table, its place among those that are read.
  std::vector<std::optional<size_t>> places_;
  uint64_t next_row_ = 0;
};

}  // namespace erne
