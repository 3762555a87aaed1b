#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>

#include "api/schema.h"
#include "base/text.h"
#include "connector/socket/endpoint.h"
#include "connector/socket/socket.h"
#include "format/field_splitter.h"
#include "format/row_stream.h"

namespace erne {
namespace {

struct SocketSourceOptions {
  Endpoint endpoint;
  std::optional<Schema> schema;
  RowSyntax format = RowSyntax::Text;
  std::string field_delimiter = ",";
};

class SocketReader final : public Reader {
 public:
  SocketReader(const Endpoint& endpoint, DecodeOptions decoding, RowCare care, Descriptor socket)
      : endpoint_(endpoint), stream_(std::move(decoding), endpoint.name(), care), socket_(std::move(socket)) {}

  Result<Poll> poll(size_t /*split*/, size_t most_rows) override {
    constexpr size_t kReadBytes = size_t{64} << 10U;
    while (true) {
      ERNE_ASSIGN(std::optional<RawRows> rows, stream_.cut(most_rows, ended_));
      if (rows) return Fetch{std::move(*rows)};
      if (ended_) return Exhausted{};
      // Reading as much again as is held keeps the work on one very long row from growing with its square.
      const size_t wanted = std::max(kReadBytes, stream_.input().size());
      const ssize_t got = ::recv(socket_.get(), stream_.input().room(wanted), wanted, 0);
      if (got < 0 && errno == EAGAIN) return Wait{.descriptor = socket_.get()};
      if (got < 0 && errno != EINTR) return endpoint_.failure("read from");
      if (got > 0) {
        lines_ += std::ranges::count(std::string_view(stream_.input().room(0), got), '\n');
        stream_.input().advance(got);
      }
      ended_ = got == 0;
    }
  }

  [[nodiscard]] std::string snapshot() const override { return {}; }

  [[nodiscard]] std::vector<std::string> report(uint64_t rows_given) const override {
    int size = 0;
    ::ioctl(socket_.get(), FIONREAD, &size);
    std::string unread(size, ' ');
    ::recv(socket_.get(), unread.data(), unread.size(), MSG_PEEK);
    const uint64_t lines = lines_ + std::ranges::count(unread, '\n');
    if (lines <= rows_given) return {};
    return {fmt::format("lines that had come from the peer, gave no row, and cannot be read again: {}",
                        with_commas(lines - rows_given))};
  }

 private:
  const Endpoint& endpoint_;
  RowStream stream_;
  Descriptor socket_;
  uint64_t lines_ = 0;
  bool ended_ = false;
};

class SocketSource final : public Source {
 public:
  SocketSource(Endpoint endpoint, DecodeOptions decoding)
      : endpoint_(std::move(endpoint)), decoding_(std::move(decoding)) {}

  [[nodiscard]] TablePtr table() const override { return decoding_.table; }
  [[nodiscard]] std::string identity() const override { return endpoint_.name(); }
  [[nodiscard]] std::vector<DatasetAddress> datasets() const override { return {endpoint_.address()}; }
  [[nodiscard]] bool replays() const override { return false; }

  [[nodiscard]] Result<std::unique_ptr<Reader>> open(const ReaderContext& context) const override {
    ERNE_ASSIGN(Descriptor socket, endpoint_.connect(context.host));
    DecodeOptions decoding = decoding_;
    decoding.wanted = context.wanted;
    return std::make_unique<SocketReader>(endpoint_, std::move(decoding), context.care, std::move(socket));
  }

 private:
  Endpoint endpoint_;
  DecodeOptions decoding_;
};

std::unique_ptr<Source> create(const SocketSourceOptions& options, const Setup& setup) {
  if (!options.schema) {
    if (options.format != RowSyntax::Text) {
      setup.fail(
          "format",
          error("missing-option", "this format needs a `schema`").with_help("add schema { fields { name = string } }"));
    }
    setup.note_unused("field_delimiter", "without a `schema`, each line is one value");
    const TablePtr lines = name_table({.fields = {{"value", Kind::String}}}, setup.output_labels, "Socket");
    return std::make_unique<SocketSource>(
        options.endpoint,
        DecodeOptions{.syntax = RowSyntax::Text, .table = lines, .row_delimiter = "\n", .keeps_blank_lines = true});
  }
  const DecodeOptions decoding{.syntax = setup.has("format") ? options.format : RowSyntax::Json,
                               .table = name_table(options.schema->table, setup.output_labels, "Socket"),
                               .field_delimiter = options.field_delimiter};
  if (decoding.table->fields.empty()) setup.fail("schema", error("bad-value", "the schema has no columns"));
  if (decoding.syntax == RowSyntax::Json) {
    setup.note_unused("field_delimiter", "the format is json");
  } else if (const Status fits = check_delimited(decoding.table->fields, options.field_delimiter); !fits) {
    setup.fail("field_delimiter", fits.error());
  }
  return std::make_unique<SocketSource>(options.endpoint, decoding);
}

}  // namespace

Plugin socket_source() {
  return declare_endpoint<SocketSourceOptions>(
             Role::Source, "Reads lines from a TCP server until it closes. It cannot read a row again after a failure.")
      .optional("schema", &SocketSourceOptions::schema,
                "The columns. Without it, each line is the one string column `value`.")
      .choice("format", &SocketSourceOptions::format, {"text", "csv", "json"},
              "How a line holds its columns. With a `schema`, the default is json.")
      .optional("field_delimiter", &SocketSourceOptions::field_delimiter, "What separates the fields of text and csv.")
      .rejecting_rows()
      .example("host = \"localhost\"\nport = 9999\nformat = json\nschema { fields { host = string, value = double } }")
      .made_by(create);
}

}  // namespace erne
