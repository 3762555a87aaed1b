#pragma once

#include "cluster/pack.h"
#include "engine/hosted/conductor.h"

namespace erne::cluster {

/// What a conductor needs around it in its process: the event bus, with the job's handlers and lineage receivers.
class Podium {
 public:
  Podium(std::shared_ptr<const Site> site, std::function<void(const std::string&)> log);
  Podium(const Podium&) = delete;
  Podium& operator=(const Podium&) = delete;
  ~Podium();

  [[nodiscard]] const Site& site() const { return *site_; }
  [[nodiscard]] hosted::Conductor::Setup conductor_setup() const;
  /// About handlers that cannot work, for the conductor to say.
  [[nodiscard]] const std::string& warnings() const { return warnings_; }

 private:
  std::shared_ptr<const Site> site_;
  std::function<void(const std::string&)> log_;
  std::unique_ptr<JobReporter> reporter_;
  std::string warnings_;
};

/// The first byte of a message to a conductor.
inline constexpr char kReportMark = 'R';
inline constexpr char kInquiryMark = 'I';

/// The failure that a host passed on as text: an error as Erne words it, or an exception.
Error failure_in(std::string_view text);

}  // namespace erne::cluster
