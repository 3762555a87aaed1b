#include "server/jobs/job_details.h"

#include "base/serial.h"

namespace erne::server {
namespace {

constexpr std::string_view kDetailsMark = "ERNE DETAILS";
constexpr uint64_t kDetailsVersion = 1;

Result<JobDetails> decode_details(const std::string& bytes) {
  ERNE_ASSIGN(Deserializer in, unsealed(kDetailsMark, bytes));
  ERNE_TRY(in.expect_version(kDetailsVersion, "the details of the job"));
  JobDetails details;
  details.vitals.mode = in.text();
  details.vitals.rejected = in.count();
  details.vitals.last_checkpoint = in.integer();
  if (const std::string_view flows = in.text(); !flows.empty())
    details.vitals.flows = std::make_shared<const std::string>(flows);
  details.steps = in.text();
  for (std::deque<std::string>& list : details.lists) {
    for (size_t left = in.length(); left > 0; --left) list.emplace_back(in.text());
  }
  for (size_t left = in.length(); left > 0; --left) {
    const size_t start = in.count();
    details.secret_places.emplace_back(start, in.count());
  }
  ERNE_TRY(in.finish("the details of the job"));
  return details;
}

}  // namespace

JobDetails JobDetails::load(const JobFolder& folder) {
  return read_file(folder.details(), SIZE_MAX - 1).and_then(decode_details).value_or(JobDetails());
}

Status JobDetails::save(const JobFolder& folder) const {
  Serializer out;
  out.count(kDetailsVersion).text(vitals.mode).count(vitals.rejected).integer(vitals.last_checkpoint);
  out.text(vitals.flows ? std::string_view(*vitals.flows) : "").text(steps);
  for (const std::deque<std::string>& list : lists) {
    out.count(list.size());
    for (const std::string& item : list) out.text(item);
  }
  out.count(secret_places.size());
  for (const auto& [start, size] : secret_places) out.count(start).count(size);
  return replace_file(folder.details(), sealed(kDetailsMark, out.take()));
}

}  // namespace erne::server
