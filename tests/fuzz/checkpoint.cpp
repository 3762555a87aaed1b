#include "engine/local/checkpoint.h"

#include "base/serial.h"
#include "base/wire.h"
#include "policy_events.h"
#include "targets.h"

namespace erne::fuzz {
namespace {

/// The input is a list of edits to a real snapshot: a place in two bytes, and the byte to put there.
void restore_edited_policy(std::string_view edits) {
  static const policy::Plan kPlan = [] {
    Diagnostics diagnostics;
    return policy::compile(source_with(R"(
      define stream S (k string, v long, x double);
      @PrimaryKey('k') define table T (k string, v long);
      from S select k, v update or insert into T on T.k == k;
      from S#window.time(2 sec) select k, sum(x) as s, max(v) as m, distinctCount(k) as d group by k insert into A;
      from S#window.lengthBatch(5) select * output last every 1 sec insert into B;
      from every a=S -> b=S[k == a.k]<1:2> -> not S[x > 1000] for 2 sec select a.v, b[0].x insert into C;
      partition with (k of S) begin from S#window.session(1 sec) select count() as n insert into D; end;
      from S#window.length(3) as l join S#window.sort(2, v) as r on l.k == r.k select l.v insert into E;)"),
                           {}, diagnostics)
        .value();
  }();
  static const std::string kSnapshot = [] {
    PolicyRun run(kPlan);
    run.send(0, 8);
    return run.runtime().snapshot();
  }();
  std::string snapshot = kSnapshot;
  for (Wire in(edits.substr(0, 12)); in.rest().size() >= 3;) {
    const size_t place = in.big_endian(2) % snapshot.size();
    snapshot[place] = in.bytes(1)[0];
  }
  PolicyRun run(kPlan);
  if (const auto restored = run.runtime().restore_own(snapshot); !restored) expect_clear(restored.error());
}

}  // namespace

/// The body of a checkpoint. It is given a right checksum, since a wrong one ends the reading at once.
void checkpoint(std::string_view input) {
  static const TablePtr kNotices =
      table_with("id string; rows bigint; at timestamp; price decimal(6, 2); tags map<string, array<int>>");
  const std::string file = sealed("ERNECKPT", input);
  if (const Result<Checkpoint> read = Checkpoint::decode(file)) {
    const std::string written = read->encode();
    expect_same(Checkpoint::decode(written).value().encode(), written);
  } else {
    expect_clear(read.error());
  }
  ERNE_CHECK(!Checkpoint::decode(file.substr(0, file.size() - 1)));
  std::ignore = Checkpoint{.parts = {{}, {}}}.decode_notices(file);
  std::ignore = ReaderState::decode(input);
  if (const Result<Batch> rows = unpack_rows(kNotices, input)) json_rows(*rows);
  restore_edited_policy(input);
}

}  // namespace erne::fuzz
