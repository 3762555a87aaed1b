#include "base/text.h"
#include "data/event_time.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "store/query/parse.h"

namespace erne::store {
namespace {

Result<int64_t> read_time(QueryString& parameters, std::string_view name, int64_t otherwise) {
  const std::optional<std::string> text = parameters.take(name);
  if (!text || text->empty()) return otherwise;
  std::optional<int64_t> time = parse_integer(*text);
  if (!time) time = parse_timestamp(*text, 3);
  if (time) return *time;
  return error("bad-value", "`{}` cannot be {}", name, quote(*text))
      .with_help("write milliseconds since 1970, or yyyy-MM-dd HH:mm:ss in UTC");
}

}  // namespace

Status read_range(QueryString& parameters, int64_t now, Scan& scan) {
  constexpr int64_t kUsualRange = kMinute * 60 * 24 * 30;
  ERNE_ASSIGN(const int64_t end, read_time(parameters, "endTime", now + 1));
  ERNE_ASSIGN(const int64_t start, read_time(parameters, "startTime", saturating_add(end, -kUsualRange)));
  if (scan.type->time_series) {
    if (start > end) return error("bad-value", "`startTime` is after `endTime`, which is now unless it is given");
    scan.start = start;
    scan.end = end;
  }
  const std::string metric = parameters.take("metricName").value_or("");
  if (scan.type->is_metric() && metric.empty())
    return error("missing-option", "a query of {} needs `metricName`", kMetricService);
  if (!scan.type->is_metric() && !metric.empty() && metric != "null")
    return error("bad-value", "`metricName` is only for {}", kMetricService);
  scan.prefix = escaped(scan.type->is_metric() ? metric : scan.type->prefix);
  return {};
}

Status read_page(QueryString& parameters, const EntityType& type, bool deletes, ListQuery& list) {
  ERNE_ASSIGN(list.page_size, parameters.take_number("pageSize", deletes ? INT64_MAX : kUsualPage, 1,
                                                     deletes ? INT64_MAX : kLargestPage));
  const std::string after = parameters.take("startRowkey").value_or("");
  if (after.empty() || after == "null") return {};
  ERNE_ASSIGN(list.after, parse_key(after));
  return is_key_of(type, *list.after) ? Status() : error("bad-value", "`startRowkey` is not a key of {}", type.service);
}

Status read_series(QueryString& parameters, const Scan& scan, GroupQuery& groups) {
  ERNE_ASSIGN(groups.top, parameters.take_number("top", 0, 0, INT64_MAX));
  ERNE_ASSIGN(const bool is_series, parameters.take_flag("timeSeries", false));
  ERNE_ASSIGN(const int64_t minutes, parameters.take_number("intervalmin", 0, 0, INT64_MAX / kMinute));
  if (!is_series) return {};
  if (!scan.type->time_series)
    return error("bad-value", "{} has no time, so it gives no time series", scan.type->service);
  if (minutes == 0) return error("missing-option", "a time series needs an `intervalmin` of at least 1");
  groups.grouping.interval = minutes * kMinute;
  if (Int128{scan.end} - scan.start <= Int128{groups.grouping.interval} * Int128{kMostSteps}) return {};
  return error("too-large", "this time series would have more than {} buckets", with_commas(kMostSteps))
      .with_help("raise `intervalmin`, or narrow the time range");
}

}  // namespace erne::store
