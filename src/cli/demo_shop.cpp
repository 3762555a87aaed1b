#include "cli/demo_shop.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::cli {
namespace shop {
namespace {

using Second = DemoShop::Second;
using event::Json;

/// In one second.
constexpr int64_t kMostOrders = 100;

struct Metric {
  std::string_view name;
  /// As shares of the usual value: how far it follows the traffic, and how far it jitters.
  double swing;
  double noise;
};
constexpr auto kMetrics = std::to_array<Metric>({{"cpu", 0.35, 0.07},
                                                 {"memory", 0.08, 0.01},
                                                 {"disk", 0.004, 0},
                                                 {"latency", 0.25, 0.1},
                                                 {"requests", 0.45, 0.05}});
using Levels = std::array<double, kMetrics.size()>;

struct Machine {
  std::string_view name;
  std::string_view site;
  /// The hour of UTC in which its customers are busiest.
  int rush_hour;
  Levels usual;
};
constexpr auto kMachines = std::to_array<Machine>({{"eu-web-1", "eu-west", 18, {52, 58, 41, 120, 340}},
                                                   {"eu-web-2", "eu-west", 18, {43, 51, 37, 105, 300}},
                                                   {"eu-db-1", "eu-west", 18, {29, 76, 68, 24, 520}},
                                                   {"us-web-1", "us-east", 24, {47, 45, 52, 135, 260}},
                                                   {"us-web-2", "us-east", 24, {36, 39, 33, 92, 220}},
                                                   {"us-db-1", "us-east", 24, {21, 68, 91.5, 38, 390}}});

enum class Trouble : uint8_t { Overload, Slowness, Leak, Outage, Fraud };

/// What each metric rises to, or 0 if it stays as it is.
Levels peaks_of(Trouble trouble) {
  if (trouble == Trouble::Overload) return {96, 0, 0, 560, 720};
  if (trouble == Trouble::Slowness) return {0, 0, 0, 680, 0};
  return trouble == Trouble::Leak ? Levels{58, 96, 0, 0, 0} : Levels{};
}

struct Incident {
  Trouble trouble;
  std::string_view host;
  /// Seconds from the demo's start.
  int64_t begin = 0;
  int64_t length = 0;

  /// From 0 to 1 and back.
  [[nodiscard]] double strength(int64_t age) const {
    const auto inside = static_cast<double>(std::min(age - begin, begin + length - age));
    return std::clamp(6 * inside / static_cast<double>(length), 0.0, 1.0);
  }
};

constexpr Incident past(Trouble trouble, std::string_view host, int64_t minutes_ago, int64_t minutes) {
  return {trouble, host, -minutes_ago * 60, minutes * 60};
}
constexpr std::array kPast{past(Trouble::Slowness, "us-web-1", 1395, 16),
                           past(Trouble::Overload, "eu-web-1", 1260, 22),
                           past(Trouble::Overload, "eu-web-2", 1251, 14),
                           past(Trouble::Leak, "eu-db-1", 1082, 18),
                           past(Trouble::Slowness, "us-db-1", 905, 28),
                           past(Trouble::Slowness, "us-web-2", 899, 20),
                           past(Trouble::Overload, "eu-web-2", 716, 12),
                           past(Trouble::Leak, "eu-db-1", 560, 26),
                           past(Trouble::Overload, "eu-web-1", 548, 18),
                           past(Trouble::Slowness, "us-web-1", 410, 12),
                           past(Trouble::Overload, "eu-web-1", 305, 24),
                           past(Trouble::Overload, "eu-web-2", 296, 16),
                           past(Trouble::Slowness, "us-db-1", 188, 18),
                           past(Trouble::Leak, "eu-db-1", 121, 16),
                           past(Trouble::Slowness, "us-web-2", 52, 7),
                           past(Trouble::Overload, "eu-web-2", 38, 9),
                           past(Trouble::Fraud, "", 24, 1),
                           past(Trouble::Leak, "eu-db-1", 17, 6)};

/// These take turns for ever. The first is under way at the start and the first round is quick, so that nobody waits
/// for an alert.
Incident live_incident(int64_t age) {
  constexpr auto kTurns = std::to_array<Incident>({{Trouble::Overload, "eu-web-1"},
                                                   {Trouble::Slowness, "us-web-1"},
                                                   {Trouble::Fraud, ""},
                                                   {Trouble::Leak, "eu-db-1"},
                                                   {Trouble::Outage, "us-web-2"},
                                                   {Trouble::Overload, "eu-web-2"},
                                                   {Trouble::Slowness, "us-db-1"}});
  constexpr int64_t kQuickTurn = 32;
  constexpr int64_t kSlowTurn = 150;
  constexpr int64_t kFirstBegin = -5;
  constexpr int64_t kSecondRound = kFirstBegin + kQuickTurn * std::ssize(kTurns);
  const bool is_quick = age < kSecondRound;
  const int64_t origin = is_quick ? kFirstBegin : kSecondRound;
  const int64_t period = is_quick ? kQuickTurn : kSlowTurn;
  const int64_t turn = std::max<int64_t>(age - origin, 0) / period;
  const Incident& next = kTurns[turn % kTurns.size()];
  return {next.trouble, next.host, origin + turn * period, is_quick ? 22 : 60};
}

/// The one of that host, or without a host of the checkout, that is under way.
std::optional<Incident> incident_at(std::string_view host, int64_t age) {
  const auto is_it = [&](const Incident& incident) { return incident.host == host && incident.strength(age) > 0; };
  if (const auto* earlier = std::ranges::find_if(kPast, is_it); earlier != kPast.end()) return *earlier;
  const Incident live = live_incident(age);
  return is_it(live) ? std::optional(live) : std::nullopt;
}

int64_t seconds_of(Second time) { return time.time_since_epoch().count(); }

double wave(Second time, double period, double phase) {
  return std::cos(2 * std::numbers::pi * (static_cast<double>(seconds_of(time)) / period - phase));
}

/// From about -1 to 1: the day, and ripples that differ by host.
double traffic(const Machine& machine, Second time) {
  const double own = 0.37 * static_cast<double>(&machine - kMachines.data());
  return 0.6 * wave(time, 86'400, machine.rush_hour / 24.0) + 0.2 * wave(time, 7'900, machine.rush_hour / 7.0) +
         0.12 * wave(time, 1'730, own) + 0.08 * wave(time, 410, 2 * own) + 0.08 * wave(time, 47, 3 * own);
}

std::mt19937_64 dice_for(Second time, uint64_t purpose) { return std::mt19937_64(seconds_of(time) * 64 + purpose); }

Levels levels_of(const Machine& machine, Second time, Second start) {
  std::mt19937_64 dice = dice_for(time, &machine - kMachines.data());
  std::uniform_real_distribution<double> jitter(-1, 1);
  const int64_t age = (time - start).count();
  const std::optional<Incident> incident = incident_at(machine.name, age);
  const Levels peaks = incident ? peaks_of(incident->trouble) : Levels{};
  const double load = traffic(machine, time);
  Levels levels{};
  for (size_t index = 0; index < levels.size(); ++index) {
    const double noise = kMetrics[index].noise * jitter(dice);
    const double calm = machine.usual[index] * (1 + kMetrics[index].swing * load + noise);
    const double level =
        std::lerp(calm, peaks[index] * (1 + noise / 2), peaks[index] > 0 ? incident->strength(age) : 0);
    levels[index] = std::round(level * 10) / 10;
  }
  return levels;
}

void add_readings(Json& readings, const Machine& machine, Second time, Second start) {
  const Levels levels = levels_of(machine, time, start);
  for (size_t index = 0; index < levels.size(); ++index)
    readings.push_back({{"timestamp", seconds_of(time) * 1000},
                        {"site", machine.site},
                        {"host", machine.name},
                        {"metric", kMetrics[index].name},
                        {"value", levels[index]}});
}

/// Those of all hosts that are up, in no fixed order.
void add_all_readings(Json& readings, Second time, Second start) {
  std::array<const Machine*, kMachines.size()> machines{};
  std::ranges::transform(kMachines, machines.begin(), [](const Machine& machine) { return &machine; });
  std::ranges::shuffle(machines, dice_for(time, kMachines.size() + 1));
  for (const Machine* machine : machines) {
    const std::optional<Incident> incident = incident_at(machine->name, (time - start).count());
    if (!incident || incident->trouble != Trouble::Outage) add_readings(readings, *machine, time, start);
  }
}

/// As a faulty client or a torn write would leave it.
std::string broken(Json order, uint64_t manner) {
  if (manner % 3 == 0) return order.dump().substr(0, 70);
  if (manner % 3 == 1) {
    order["qty"] = "two";
  } else {
    order["unit_cents"] = "n/a";
  }
  return order.dump();
}

}  // namespace
}  // namespace shop

DemoShop::DemoShop(Second start, std::string_view products) : start_(start) {
  for (const std::string_view line : split(products, "\n")) {
    const std::vector<std::string_view> cells = split(line, ",");
    if (const std::optional<int64_t> cents = cells.size() > 3 ? parse_integer(cells[3]) : std::nullopt)
      products_.push_back({std::string(cells[0]), std::string(cells[2]), *cents});
  }
}

std::string DemoShop::host_lines(Second time) const {
  event::Json readings = event::Json::array();
  shop::add_all_readings(readings, time, start_);
  std::string lines;
  for (const event::Json& reading : readings) lines += reading.dump() + "\n";
  return lines;
}

event::Json DemoShop::checkouts(Second time, int64_t most) const {
  constexpr int64_t kFirstOrder = 4'830'000;
  std::mt19937_64 dice = shop::dice_for(time, shop::kMachines.size());
  const int64_t age = (time - start_).count();
  const std::optional<shop::Incident> fraud = shop::incident_at("", age);
  const auto count = static_cast<int64_t>(42 + 10 * shop::wave(time, 190, 0) + 5 * shop::wave(time, 37, 0) +
                                          static_cast<double>(dice() % 9));
  event::Json orders = event::Json::array();
  for (int64_t index = 0; index < std::min(count, most); ++index) {
    const bool is_fraud = fraud && index == 0;
    const uint64_t customer = is_fraud ? (shop::seconds_of(start_) + fraud->begin) % 1800 * 5 : dice() % 9000;
    const bool is_european = customer % 5 < 3;
    const Product& product = products_[dice() % products_.size()];
    orders.push_back({{"id", kFirstOrder + age * shop::kMostOrders + index},
                      {"ts", (shop::seconds_of(time) - 1) * 1000 + index * 1000 / count},
                      {"region", is_european ? "eu-west" : "us-east"},
                      {"user", fmt::format("c-{}", 1000 + customer)},
                      {"sku", product.sku},
                      {"department", product.department},
                      {"qty", !is_fraud && dice() % 4 == 0 ? dice() % 5 : 1},
                      {"unit_cents", product.cents},
                      {"currency", is_european ? "EUR" : "USD"},
                      {"payment", is_fraud || dice() % 25 == 0 ? "declined" : "paid"}});
  }
  return orders;
}

std::string DemoShop::checkout_lines(Second time) const {
  constexpr int64_t kBetweenBroken = 4;
  const int64_t second = shop::seconds_of(time);
  const event::Json orders = checkouts(time, shop::kMostOrders);
  std::string lines;
  for (const event::Json& order : orders) {
    const bool is_broken = second % kBetweenBroken == 0 && &order == &orders.back();
    lines += (is_broken ? shop::broken(order, second / kBetweenBroken) : order.dump()) + "\n";
  }
  return lines;
}

event::Json DemoShop::past_metrics() const {
  using std::chrono::minutes;
  const Second first = std::chrono::floor<minutes>(start_ - std::chrono::days(1));
  event::Json entities = event::Json::array();
  for (const shop::Machine& machine : shop::kMachines) {
    std::array<std::vector<double>, shop::kMetrics.size()> series;
    for (Second time = first; time < start_; time += minutes(1)) {
      const shop::Levels levels = shop::levels_of(machine, time, start_);
      for (size_t index = 0; index < levels.size(); ++index) series[index].push_back(levels[index]);
    }
    for (size_t index = 0; index < series.size(); ++index)
      entities.push_back({{"prefix", shop::kMetrics[index].name},
                          {"timestamp", shop::seconds_of(first) * 1000},
                          {"tags", {{"site", machine.site}, {"host", machine.name}}},
                          {"value", series[index]}});
  }
  return entities;
}

event::Json DemoShop::past_trouble() const {
  constexpr int64_t kStep = 41;
  event::Json readings = event::Json::array();
  for (const shop::Incident& incident : shop::kPast) {
    if (incident.host.empty()) continue;
    const shop::Machine& machine = *std::ranges::find(shop::kMachines, incident.host, &shop::Machine::name);
    for (int64_t age = incident.begin; age < incident.begin + incident.length + kStep; age += kStep)
      shop::add_readings(readings, machine, start_ + std::chrono::seconds(age), start_);
  }
  return readings;
}

event::Json DemoShop::recent_readings(std::chrono::seconds gap) const {
  event::Json readings = event::Json::array();
  for (Second time = start_ - std::chrono::hours(1); time < start_ - gap; time += std::chrono::seconds(10))
    shop::add_all_readings(readings, time, start_);
  return readings;
}

event::Json DemoShop::recent_orders() const {
  using std::chrono::seconds;
  event::Json orders = event::Json::array();
  for (Second time = start_ - std::chrono::hours(1); time < start_ - seconds(5); time += seconds(3)) {
    for (const event::Json& given : checkouts(time, 1)) {
      // As demo/jobs/orders.conf prices it.
      const double cents =
          given["qty"].get<double>() * given["unit_cents"].get<double>() * (given["currency"] == "USD" ? 0.92 : 1);
      if (cents == 0) continue;
      orders.push_back({{"order_id", given["id"]},
                        {"timestamp", given["ts"]},
                        {"site", given["region"]},
                        {"customer", given["user"]},
                        {"sku", to_upper(given["sku"].get<std::string>())},
                        {"category", given["department"]},
                        {"payment", given["payment"]},
                        {"total_eur", std::round(cents) / 100}});
    }
  }
  return orders;
}

}  // namespace erne::cli
