#pragma once

#include "alert/service/alert_service.h"

/// What clients ask of the alert service, without changing it.
namespace erne::alert {

/// Figures for each of one section: streams, data sources, policies or publishments.
Json status_of(const AlertService& service, Section section, std::span<const std::string> ids);
Json queue_status(const Queue::Status& queue, Machine::Withheld withheld);
/// With what has become of each at each publishment.
Result<std::vector<Json>> find_alerts(const AlertService& service, const History::Search& search);
/// A draft, which need not have a name.
Result<RulePtr> compile_draft(const Catalog& catalog, Json policy, Json& normal, Diagnostics& diagnostics);
/// The request has `policy`, and `events` or a range of time.
Result<Json> backtest(const AlertService& service, const config::Node& request);
/// Sends a test alert past the queue, and returns its id. The publishment need not be stored.
Result<std::string> send_test(const AlertService& service, Json publishment);

}  // namespace erne::alert
