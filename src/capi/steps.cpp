#include "capi/handles.h"
#include "cluster/podium.h"
#include "data/batch_transfer.h"
#include "engine/hosted/step.h"

struct erne_step {  // NOLINT(readability-identifier-naming): as in the C header
  std::shared_ptr<const erne::cluster::Site> site;
  std::unique_ptr<erne::hosted::Step> step;
};

namespace erne::capi {
namespace {

Result<SpreadState> state_in(std::string_view list) {
  ERNE_ASSIGN(std::vector<std::string> halves, items_of(list));
  halves.resize(2);
  SpreadState state;
  ERNE_ASSIGN(state.shared, items_of(halves[0]));
  ERNE_ASSIGN(state.parts, items_of(halves[1]));
  return state;
}

hosted::Exchange through(erne_exchange exchange, void* context) {
  return [exchange, context](const hosted::Report& report) -> Result<hosted::Reply> {
    const std::string message = cluster::kReportMark + report.encode();
    erne_reply reply{ERNE_MAY_PASS, "it gave no answer"};
    exchange(context, message.data(), message.size(), &reply);
    if (reply.status == ERNE_DONE) return hosted::Reply::decode(reply.bytes);
    return error("cluster", "cannot reach the job's conductor: {}", reply.bytes).retryable();
  };
}

template <class Work>
auto answer_for(const erne_step& step, erne_reply* reply, const Work& work) {
  return answer(reply, step.site.get(), [&] {
    auto outcome = work();
    if (!outcome) step.step->tell_of(outcome.error());
    return outcome;
  });
}

}  // namespace

extern "C" {

erne_step* erne_step_open(const erne_job* job, size_t node, size_t subtask, uint64_t attempt, const char* state,
                          size_t size, erne_exchange exchange, void* context, erne_reply* reply) {
  return answer(reply, job->site.get(), [&]() -> Result<erne_step*> {
    ERNE_ASSIGN(SpreadState saved, state_in({state, size}));
    ERNE_ASSIGN(std::unique_ptr<hosted::Step> step, hosted::Step::open({job->site->deployment, node, subtask, attempt,
                                                                        std::move(saved), through(exchange, context)}));
    return hand_over<erne_step>(job->site, std::move(step));
  });
}

void erne_step_close(erne_step* step) {
  step->step->close();
  destroy(step);
}

void erne_step_add_splits(erne_step* step, const char* splits, size_t size, erne_reply* reply) {
  answer_for(*step, reply, [&] {
    return items_of({splits, size}).and_then([&](const std::vector<std::string>& all) {
      return step->step->add_splits(all);
    });
  });
}

void erne_step_take(erne_step* step, const erne_parcel* parcel, erne_reply* reply) {
  answer_for(*step, reply, [&] { return step->step->take(parcel->parcel); });
}

int64_t erne_step_poll(erne_step* step, erne_reply* reply) {
  return answer_for(*step, reply, [&] {
    return step->step->poll().transform([](const hosted::Pause& pause) -> int64_t {
      return pause.is_finished ? ERNE_STEP_FINISHED : pause.is_overfull ? ERNE_STEP_OVERFULL : pause.length.count();
    });
  });
}

void erne_step_wait(erne_step* step) { step->step->wait(); }
void erne_step_abandon(erne_step* step) { step->step->abandon(); }

void erne_step_prepare(erne_step* step, uint64_t checkpoint, int is_final, erne_reply* reply) {
  answer_for(*step, reply, [&] { return step->step->prepare({checkpoint, is_final != 0}); });
}

void erne_step_save(erne_step* step, int is_savepoint, erne_reply* reply) {
  answer_for(*step, reply, [&] {
    return step->step->save(is_savepoint != 0).transform([](const SpreadState& state) {
      return as_list({as_list(state.shared), as_list(state.parts)});
    });
  });
}

void erne_step_confirm(erne_step* step, uint64_t checkpoint, erne_reply* reply) {
  answer_for(*step, reply, [&] { return step->step->confirm(checkpoint); });
}

void erne_step_figures(const erne_step* step, erne_reply* reply) {
  answer_for(*step, reply, [&] {
    std::vector<std::string> figures;
    for (const auto& [block, name, value] : step->step->figures())
      figures.push_back(as_list({block, name, std::to_string(value)}));
    return Result<std::string>(as_list(figures));
  });
}

erne_parcel* erne_step_next(erne_step* step, int64_t* facts) {
  std::optional<hosted::Parcel> parcel = step->step->next_parcel();
  if (!parcel) return nullptr;
  std::ranges::copy(std::array{parcel->link, parcel->target, parcel->rows()}, reinterpret_cast<size_t*>(facts));
  return hand_over<erne_parcel>(step->site, std::move(*parcel));
}

void erne_parcel_free(erne_parcel* parcel) { destroy(parcel); }

void erne_parcel_encode(const erne_parcel* parcel, erne_reply* reply) {
  answer(reply, parcel->site.get(), [&] { return parcel->parcel.encode(parcel->site->deployment.topology); });
}

erne_parcel* erne_parcel_decode(const erne_job* job, const char* bytes, size_t size, erne_reply* reply) {
  return answer(reply, job->site.get(), [&]() -> Result<erne_parcel*> {
    ERNE_ASSIGN(hosted::Parcel parcel, hosted::Parcel::decode(job->site->deployment.topology, {bytes, size}));
    return hand_over<erne_parcel>(job->site, std::move(parcel));
  });
}

void erne_parcel_export(const erne_parcel* parcel, ArrowArray* array, ArrowSchema* schema, erne_reply* reply) {
  answer(reply, parcel->site.get(), [&]() -> Status {
    const auto* batch = std::get_if<Batch>(&parcel->parcel.content);
    return batch != nullptr ? export_batch(*batch, array, schema) : error("usage", "this parcel is no batch");
  });
}

erne_parcel* erne_parcel_import(const erne_job* job, size_t link, ArrowArray* array, ArrowSchema* schema,
                                erne_reply* reply) {
  return answer(reply, job->site.get(), [&]() -> Result<erne_parcel*> {
    const hosted::Topology& topology = job->site->deployment.topology;
    const bool takes_rows = link < topology.links.size() && topology.links[link].table &&
                            topology.nodes[topology.links[link].to].parallelism == 1;
    Result<Batch> batch =
        import_batch(array, schema, takes_rows ? topology.links[link].table : std::make_shared<const Table>());
    if (!takes_rows) return error("usage", "link {} takes no rows into a node with one subtask", link);
    ERNE_TRY(batch);
    return hand_over<erne_parcel>(job->site, hosted::Parcel{.link = link, .content = std::move(*batch)});
  });
}

}  // extern "C"
}  // namespace erne::capi
