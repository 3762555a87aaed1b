#include <unistd.h>

#include "capi/handles.h"
#include "cluster/podium.h"
#include "cluster/state.h"
#include "engine/local/summary.h"
#include "engine/rounds/driver.h"
#include "engine/rounds/shift.h"
#include "launch/stop_on_signal.h"

// NOLINTBEGIN(readability-identifier-naming): the names are those of the C header
struct erne_driver {
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  std::shared_ptr<const erne::cluster::Site> site;
  std::optional<erne::cluster::Podium> podium;
  std::unique_ptr<erne::rounds::Driver> driver;
  std::optional<erne::StopOnSignal> signals;
  /// Of the last round that failed: the message, and all that an executor said of it.
  std::pair<std::string, std::string> failure;
};

struct erne_shift {
  std::shared_ptr<const erne::cluster::Site> site;
  std::unique_ptr<erne::rounds::Shift> shift;
};
// NOLINTEND(readability-identifier-naming)

namespace erne::capi {
namespace {

void tell_user(const std::string& text) { std::ignore = write_all(STDERR_FILENO, text, "standard error"); }

std::string list_of(const rounds::Gang& gang) {
  std::vector<std::string> inputs(gang.inputs.size());
  std::ranges::transform(gang.inputs, inputs.begin(), [](size_t input) { return std::to_string(input); });
  return as_list({std::to_string(gang.node), as_list(inputs), as_list(gang.assignments)});
}

}  // namespace

extern "C" {

erne_driver* erne_driver_open(const erne_job* job, int heeds_signals, erne_reply* reply) {
  return answer(reply, job->site.get(), [&]() -> Result<erne_driver*> {
    auto own = std::make_unique<erne_driver>();
    own->site = job->site;
    const cluster::Podium& podium = own->podium.emplace(job->site, tell_user);
    tell_user(podium.warnings());
    hosted::Conductor::Setup setup = podium.conductor_setup();
    std::optional<StateDirectory> state;
    if (setup.state_directory) {
      ERNE_TRY(cluster::check_engine_of_state(*setup.state_directory, Engine::Spark));
      ERNE_ASSIGN(state, StateDirectory::open(*setup.state_directory));
      ERNE_ASSIGN(setup.run_number, state ? state->count_run() : 1);
    }
    ERNE_ASSIGN(own->driver, rounds::Driver::open(std::move(setup), std::move(state)));
    if (heeds_signals != 0) own->signals.emplace(own->driver->host());
    return own.release();
  });
}

int erne_driver_close(erne_driver* driver) {
  const std::unique_ptr<erne_driver> own(driver);
  const hosted::Deployment& deployment = own->site->deployment;
  const RunResult result = own->driver->close();
  const bool is_worded =
      result.failure && result.failure->message == own->failure.first && own->failure.second.starts_with("error[");
  std::string text = is_worded ? own->failure.second : result.failure ? render(*result.failure) : "";
  text += summarize(deployment.job, result, std::chrono::steady_clock::now() - own->started);
  tell_user(deployment.secrets.masked(
      text + advice_on_resuming(result, own->site->pack.arguments.state_directory.has_value())));
  return result.failure ? ERNE_FAILED : ERNE_DONE;
}

void erne_driver_next_round(erne_driver* driver, erne_reply* reply) {
  answer(reply, driver->site.get(), [&] {
    std::vector<std::string> gangs;
    for (const rounds::Gang& gang : driver->driver->next_round()) gangs.push_back(list_of(gang));
    return Result<std::string>(as_list(gangs));
  });
}

void erne_driver_take(erne_driver* driver, const char* shipment, size_t size, erne_reply* reply) {
  answer(reply, driver->site.get(), [&] {
    driver->driver->take({shipment, size});
    return Status();
  });
}

void erne_driver_fail(erne_driver* driver, int status, const char* cause) {
  Error failure = cluster::failure_in(cause);
  failure.transient = status == ERNE_MAY_PASS;
  driver->failure = {failure.message, cause};
  driver->driver->fail(std::move(failure));
}

erne_shift* erne_shift_open(const erne_job* job, const char* assignment, size_t size, erne_reply* reply) {
  return answer(reply, job->site.get(), [&]() -> Result<erne_shift*> {
    ERNE_ASSIGN(std::unique_ptr<rounds::Shift> shift, rounds::Shift::open(job->site->deployment, {assignment, size}));
    return hand_over<erne_shift>(job->site, std::move(shift));
  });
}

void erne_shift_close(erne_shift* shift) { destroy(shift); }

void erne_shift_take(erne_shift* shift, const char* shipment, size_t size, erne_reply* reply) {
  answer(reply, shift->site.get(), [&] { return shift->shift->take({shipment, size}); });
}

int erne_shift_work(erne_shift* shift, erne_reply* reply) {
  return answer(reply, shift->site.get(), [&] { return shift->shift->work(); }) ? 1 : 0;
}

int erne_shift_next(erne_shift* shift, int64_t* key, erne_reply* reply) {
  std::optional<rounds::Shipment> next = shift->shift->next_shipment();
  *reply = {ERNE_DONE, next ? std::move(next->bytes) : ""};
  if (!next) return 0;
  key[0] = next->node ? static_cast<int64_t>(*next->node) : -1;
  key[1] = static_cast<int64_t>(next->subtask);
  std::ranges::copy(next->order, key + 2);
  return 1;
}

void erne_shift_abandon(erne_shift* shift) { shift->shift->abandon(); }

}  // extern "C"
}  // namespace erne::capi
