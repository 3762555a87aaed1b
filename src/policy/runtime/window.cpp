#include "policy/runtime/window.h"

namespace erne::policy {

void Window::count_timeless() const {
  context().tally.add(fmt::format("had no time for the window {}, and were left out of it", plan().text));
}

void Window::show(const Row& row) const {
  for (RowIndex& index : setup_.indexes) index.add(row);
}

void Window::hide(const Row& row) const {
  for (RowIndex& index : setup_.indexes) index.remove(row);
}

void Window::flush() {
  if (const Chunk chunk = context().pending.take(); !chunk.empty()) setup_.emit(chunk);
}

void Window::save_rows(std::span<const Row> rows, Serializer& out) {
  out.count(rows.size());
  for (const Row& row : rows) row.save(out);
}

std::vector<Row> Window::load_rows(Deserializer& in, bool shown) const {
  std::vector<Row> rows(in.length());
  for (Row& row : rows) {
    row = Row::load(in, setup_.used.size(), place().account);
    if (shown) show(row);
  }
  return rows;
}

std::unique_ptr<Window> make_window(WindowSetup setup) {
  using Form = WindowPlan::Form;
  const Form form = setup.plan.form;
  if (form == Form::Sliding || form == Form::External || form == Form::Delay ||
      (form == Form::LengthBatch && setup.plan.length == 0))
    return make_sliding_window(std::move(setup));
  if (form == Form::LengthBatch || form == Form::TimeBatch || form == Form::ExternalBatch)
    return make_batch_window(std::move(setup));
  return make_keyed_window(std::move(setup));
}

}  // namespace erne::policy
