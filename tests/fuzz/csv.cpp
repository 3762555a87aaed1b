#include "format/inference.h"
#include "format/row_encoder.h"
#include "format/row_stream.h"
#include "targets.h"

namespace erne::fuzz {
namespace {

constexpr std::string_view kOtherDelimiter = "another delimiter";

/// The rows and the rejected bytes, kOtherDelimiter, or nothing if the input is refused for another reason.
std::optional<std::string> read_in_pieces(const DecodeOptions& options, std::string_view input, size_t piece,
                                          std::vector<Decoded>* batches = nullptr) {
  RowStream stream(options, "input", {.sets_aside = true});
  std::string rows;
  std::string rejected;
  for (bool has_ended = false; !has_ended;) {
    stream.input().append(input.substr(0, piece));
    input.remove_prefix(std::min(piece, input.size()));
    has_ended = input.empty();
    while (true) {
      Result<std::optional<RawRows>> cut = stream.cut(SIZE_MAX, has_ended);
      if (cut && !*cut) break;
      Result<Decoded> decoded = cut.and_then([](std::optional<RawRows>& raw) { return (*raw)(); });
      if (!decoded) {
        expect_clear(decoded.error());
        if (decoded.error().message.starts_with("the fields of this line are separated"))
          return std::string(kOtherDelimiter);
        return std::nullopt;
      }
      rows += json_rows(decoded->batch);
      for (const Rejected& row : decoded->rejected) rejected += row.raw + "\n";
      if (batches != nullptr) batches->push_back(std::move(*decoded));
    }
  }
  return rows + rejected;
}

/// What is written reads back the same, unless one of the two counts something against it.
void write_and_read(const Batch& batch) {
  const auto encoder = make_delimited_encoder(batch.table->fields,
                                              {.field_delimiter = ",", .quotes = QuoteMode::Minimal, .header = true});
  std::string text = encoder->header();
  Tally tally;
  for (size_t row = 0; row < batch.rows; ++row) encoder->encode(batch, row, text, tally);
  if (!tally.counts().empty() || batch.rows == 0) return;
  const DecodeOptions options{.syntax = RowSyntax::Csv, .table = batch.table, .field_delimiter = ",", .header = true};
  std::vector<Decoded> pieces;
  const std::string rows = read_in_pieces(options, text, SIZE_MAX, &pieces).value_or("refused");
  const auto is_silent = [](const Decoded& piece) { return piece.tally.counts().empty() || !piece.rejected.empty(); };
  if (std::ranges::all_of(pieces, is_silent)) expect_same(rows, json_rows(batch));
}

}  // namespace

/// The first byte chooses the options. How the bytes arrive changes no row.
void csv(std::string_view input) {
  static const std::array kTables{
      table_with("a string; b string; c string"),
      table_with(
          "a string; b int; c double; d timestamp; e decimal(6, 2); f boolean; g date; h map<string, array<int>>")};
  if (input.empty()) return;
  const auto chosen = [choices = static_cast<unsigned char>(input[0])](unsigned bit) {
    return (choices >> bit & 1U) != 0;
  };
  input.remove_prefix(1);
  DecodeOptions options{.syntax = chosen(0) ? RowSyntax::Text : RowSyntax::Csv,
                        .table = kTables[chosen(1) ? 1 : 0],
                        .field_delimiter = chosen(2) ? "||" : ",",
                        .row_delimiter = chosen(3) ? ";;" : "",
                        .header = chosen(4)};
  std::vector<Decoded> batches;
  const std::optional<std::string> whole = read_in_pieces(options, input, SIZE_MAX, &batches);
  const std::string pieces = read_in_pieces(options, input, chosen(5) ? 7 : 32).value_or("refused");
  // Later rows may clear a first one of that suspicion, and a stream cannot wait for them.
  if (pieces != kOtherDelimiter || options.header) expect_same(pieces, whole.value_or("refused"));
  std::ranges::for_each(batches, write_and_read, &Decoded::batch);

  options = {.syntax = RowSyntax::Csv,
             .table = options.table,
             .field_delimiter = ",",
             .guesses_delimiter = true,
             .guesses_header = true,
             .guesses_decimal_mark = true,
             .reads_ahead = true};
  read_in_pieces(options, input, SIZE_MAX);
  const Sample sample{std::string(input), true};
  Table inferred{.fields = infer_csv({&sample, 1}, options).fields};
  if (inferred.fields.empty()) return;
  options.table = std::make_shared<const Table>(std::move(inferred));
  options.is_inferred = true;
  read_in_pieces(options, input, SIZE_MAX);
}

}  // namespace erne::fuzz
