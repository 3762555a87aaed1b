#include "capi/handles.h"
#include "cluster/podium.h"
#include "cluster/state.h"
#include "engine/local/summary.h"

struct erne_conductor {  // NOLINT(readability-identifier-naming): as in the C header
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  std::mutex log_mutex;
  std::string log;
  /// Its threads use the conductor until that has ended.
  std::optional<erne::cluster::Podium> podium;
  std::unique_ptr<erne::hosted::Conductor> conductor;
  std::optional<erne::cluster::FlinkState> state;
  const erne::cluster::Site* site = nullptr;

  void say(const std::string& text) {
    const std::scoped_lock lock(log_mutex);
    log += text;
  }
};

namespace erne::capi {
namespace {

Result<std::string> hear_message(erne_conductor& own, std::string_view message) {
  if (message.starts_with(cluster::kInquiryMark)) {
    ERNE_ASSIGN(const hosted::Inquiry inquiry, hosted::Inquiry::decode(message.substr(1)));
    return own.conductor->answer(inquiry).encode();
  }
  ERNE_ASSIGN(const hosted::Report report, hosted::Report::decode(message.substr(message.empty() ? 0 : 1)));
  const hosted::Reply reply = own.conductor->hear(report);
  // Flink removes the checkpoints once the sources have ended.
  if (reply.is_finished && own.state) ERNE_TRY(own.state->mark_finished());
  return reply.encode();
}

}  // namespace

extern "C" {

erne_conductor* erne_conductor_open(const erne_job* job, const char* state, size_t size, erne_reply* reply) {
  return answer(reply, job->site.get(), [&]() -> Result<erne_conductor*> {
    auto own = std::make_unique<erne_conductor>();
    own->site = job->site.get();
    const cluster::Podium& podium = own->podium.emplace(job->site, std::bind_front(&erne_conductor::say, own.get()));
    hosted::Conductor::Setup setup = podium.conductor_setup();
    if (const std::optional<std::string>& directory = own->site->pack.arguments.state_directory) {
      ERNE_ASSIGN(setup.reached, own->state.emplace(*directory).reached());
    }
    ERNE_ASSIGN(own->conductor, hosted::Conductor::open(std::move(setup), {state, size}));
    own->conductor->say(podium.warnings());
    return own.release();
  });
}

void erne_conductor_close(erne_conductor* conductor) {
  conductor->conductor->leave();
  destroy(conductor);
}

void erne_conductor_hear(erne_conductor* conductor, const char* message, size_t size, erne_reply* reply) {
  answer(reply, conductor->site, [&] { return hear_message(*conductor, {message, size}); });
}

int erne_conductor_wants_checkpoint(const erne_conductor* conductor) {
  return conductor->conductor->wants_checkpoint() ? 1 : 0;
}

void erne_conductor_begin(erne_conductor* conductor, uint64_t checkpoint, erne_reply* reply) {
  answer(reply, conductor->site,
         [&] { return Result<std::string>(conductor->conductor->begin_checkpoint(checkpoint)); });
}

void erne_conductor_complete(erne_conductor* conductor, uint64_t checkpoint, erne_reply* reply) {
  answer(reply, conductor->site, [&]() -> Status {
    // Before a follower hears of it, and would write the same file.
    if (conductor->state) ERNE_TRY(conductor->state->mark_reached(checkpoint));
    conductor->conductor->complete_checkpoint(checkpoint);
    return {};
  });
}

void erne_conductor_restart(erne_conductor* conductor, const char* cause, erne_reply* reply) {
  answer(reply, conductor->site, [&] {
    conductor->conductor->restart(cluster::failure_in(cause).message);
    return Status();
  });
}

void erne_conductor_end(erne_conductor* conductor, int end, const char* cause, int keeps_checkpoints,
                        erne_reply* reply) {
  answer(reply, conductor->site, [&] {
    using End = hosted::Conductor::End;
    conductor->conductor->end(end == ERNE_END_FINISHED   ? End::Finished
                              : end == ERNE_END_CANCELED ? End::Canceled
                                                         : End::Failed,
                              end == ERNE_END_FAILED ? std::optional(cluster::failure_in(cause).message) : std::nullopt,
                              keeps_checkpoints != 0);
    const hosted::Deployment& deployment = conductor->site->deployment;
    conductor->say(deployment.secrets.masked(summarize(deployment.job, conductor->conductor->result(),
                                                       std::chrono::steady_clock::now() - conductor->started)));
    return Status();
  });
}

void erne_conductor_say(erne_conductor* conductor, const char* text) { conductor->conductor->say(text); }

void erne_conductor_log(erne_conductor* conductor, erne_reply* reply) {
  const std::scoped_lock lock(conductor->log_mutex);
  *reply = {ERNE_DONE, std::exchange(conductor->log, {})};
}

}  // extern "C"
}  // namespace erne::capi
