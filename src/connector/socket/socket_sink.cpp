#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <deque>

#include "connector/socket/endpoint.h"
#include "connector/socket/socket.h"
#include "format/row_encoder.h"

namespace erne {
namespace {

struct SocketSinkOptions {
  Endpoint endpoint;
  int64_t max_retries = 3;
};

/// Keeps each row until the peer's TCP has acknowledged all of it. A `send` that succeeds proves nothing: the first
/// one after the peer has gone always does.
class SocketWriter final : public Writer {
 public:
  SocketWriter(const SocketSinkOptions& options, const RowEncoder& encoder, Host& host, Descriptor socket)
      : options_(options), encoder_(&encoder), host_(host), socket_(std::move(socket)) {}

  Status write(const Batch& batch, Tally& tally) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      const size_t before = bytes_.size();
      encoder_->encode(batch, row, bytes_, tally);
      row_sizes_.push_back(bytes_.size() - before);
    }
    return deliver(false);
  }

  Status follow(const Sink& remade, const SchemaChange* change, Tally& tally) override;

  Result<PreparedOutput> prepare(const Barrier& /*barrier*/, Tally& /*tally*/) override {
    ERNE_TRY(deliver(true));
    return {};
  }

 private:
  static constexpr Milliseconds kRetryPause{500};
  static constexpr Milliseconds kPatienceWhenStopping{3000};
  static constexpr Milliseconds kAcknowledgementPoll{1};

  Status deliver(bool confirm) {
    Status outcome = send(confirm);
    while (!outcome && outcome.error().transient) {
      forget_acknowledged_rows();
      socket_ = Descriptor();
      sent_ = start_;
      const bool spent = options_.max_retries >= 0 && failures_ >= options_.max_retries;
      if (spent || (failures_ > 0 && host_.stopping())) {
        return std::move(outcome.error())
            .with_help(spent ? fmt::format("max_retries = {} is used up; -1 retries for ever", options_.max_retries)
                             : "");
      }
      if (failures_++ == 0) {
        host_.warn(error("reconnecting", "{}; reconnecting", outcome.error().message));
      } else {
        ERNE_TRY(host_.wait(-1, 0, kRetryPause));
      }
      outcome = options_.endpoint.connect(host_).and_then([&](Descriptor socket) {
        socket_ = std::move(socket);
        return send(true);
      });
    }
    return outcome;
  }

  Status send(bool confirm) {
    while (sent_ < bytes_.size()) {
      const ssize_t written = ::send(socket_.get(), bytes_.data() + sent_, bytes_.size() - sent_, MSG_NOSIGNAL);
      if (written < 0 && errno != EAGAIN && errno != EINTR) return options_.endpoint.failure("write to");
      if (written >= 0) {
        sent_ += written;
      } else {
        discard_replies();
        ERNE_TRY(wait_for_peer(POLLOUT, kRetryPause));
      }
    }
    // A peer that has shut down its side has either gone or only stopped talking. Its answer to these rows tells which.
    confirm = !discard_replies() || confirm;
    for (forget_acknowledged_rows(); confirm && !row_sizes_.empty(); forget_acknowledged_rows()) {
      ERNE_ASSIGN(const bool broken, wait_for_peer(POLLHUP, kAcknowledgementPoll));
      forget_acknowledged_rows();
      errno = ECONNRESET;
      if (broken && !row_sizes_.empty()) return options_.endpoint.failure("write to");
      discard_replies();
    }
    return {};
  }

  /// A peer that reads nothing holds up a running job for ever, and one that is stopping for a few seconds.
  Result<bool> wait_for_peer(short events, Milliseconds pause) {
    forget_acknowledged_rows();
    if (host_.stopping() && !stalled_since_) stalled_since_ = host_.now();
    if (stalled_since_ && host_.now() - *stalled_since_ > kPatienceWhenStopping) {
      return error("io", "{} has stopped reading, so the job cannot take a last checkpoint", options_.endpoint.name());
    }
    return host_.wait(socket_.get(), events, pause);
  }

  /// Unread bytes would turn the final close into a reset. Returns whether the peer may still send.
  bool discard_replies() {
    const ssize_t got = ::recv(socket_.get(), nullptr, INT32_MAX, MSG_TRUNC);
    return got > 0 || (got < 0 && errno == EAGAIN);
  }

  void forget_acknowledged_rows() {
    int unacknowledged = 0;
    if (::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged) != 0) return;
    while (!row_sizes_.empty() && start_ + row_sizes_.front() + unacknowledged <= sent_) {
      start_ += row_sizes_.front();
      row_sizes_.pop_front();
      failures_ = 0;
      stalled_since_.reset();
    }
    if (start_ < bytes_.size() / 2) return;
    bytes_.erase(0, start_);
    sent_ -= std::exchange(start_, 0);
  }

  const SocketSinkOptions& options_;
  const RowEncoder* encoder_;
  Host& host_;
  Descriptor socket_;
  /// The rows of `row_sizes_` begin at `start_`, and the kernel has all bytes before `sent_`.
  std::string bytes_;
  std::deque<size_t> row_sizes_;
  size_t start_ = 0;
  size_t sent_ = 0;
  /// Since a row last got through.
  int64_t failures_ = 0;
  std::optional<Instant> stalled_since_;
};

class SocketSink final : public Sink {
 public:
  SocketSink(SocketSinkOptions options, const Table& table)
      : options_(std::move(options)), encoder_(make_json_encoder(table.fields, "")) {}

  [[nodiscard]] std::string identity() const override { return options_.endpoint.name(); }
  [[nodiscard]] std::vector<Target> targets() const override { return {{options_.endpoint.address()}}; }
  [[nodiscard]] bool blocks() const override { return true; }
  [[nodiscard]] const RowEncoder& encoder() const { return *encoder_; }

  [[nodiscard]] Result<std::unique_ptr<Writer>> open(const SinkContext& context, size_t /*index*/) const override {
    ERNE_ASSIGN(Descriptor socket, options_.endpoint.connect(context.host));
    return std::make_unique<SocketWriter>(options_, *encoder_, context.host, std::move(socket));
  }

 private:
  SocketSinkOptions options_;
  std::unique_ptr<RowEncoder> encoder_;
};

Status SocketWriter::follow(const Sink& remade, const SchemaChange* /*change*/, Tally& /*tally*/) {
  encoder_ = &dynamic_cast<const SocketSink&>(remade).encoder();
  return {};
}

}  // namespace

Plugin socket_sink() {
  return declare_endpoint<SocketSinkOptions>(
             Role::Sink,
             "Sends each row to a TCP server as one JSON object, with no delimiter. It is not exactly once.")
      .optional("max_retries", &SocketSinkOptions::max_retries,
                "Attempts to reconnect after a failed write, 500 ms apart. -1 is for ever, and 0 fails at once.")
      .at_least(-1)
      .example("host = \"localhost\"\nport = 9999")
      .made_by([](const SocketSinkOptions& options, const Setup& setup) {
        return std::make_unique<SocketSink>(options, *setup.inputs[0].table);
      });
}

}  // namespace erne
