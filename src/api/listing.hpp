#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/exchanges.hpp"

// Lists, with ?filter, ?per_page, ?next_token and ?reverse. A long one is sorted, filtered and
// written on other threads a piece at a time, so it holds up no one and needs little memory.
namespace berth::api {

// How the items of a list are ordered and shown. Each function must be safe on any thread.
template <class T>
struct RowForm {
  std::function<std::string(const T&)> position;  // Rows are sorted by it, and it is the page token.
  std::function<void(JsonWriter&, const T&)> write;
  std::function<void(JsonWriter&, const T&)> write_for_filter;  // The whole object, not the row.
};

// The same with the type erased: rows go by number.
struct Rows {
  size_t count = 0;
  RowForm<size_t> form;
};

Answer answer_rows(Executor& executor, uint64_t index, Rows rows);

template <class T>
Answer answer_list(Executor& executor, uint64_t index, std::vector<T> items, RowForm<T> form) {
  struct Held {
    std::vector<T> items;
    RowForm<T> form;
  };
  const Ref<Held> held = share(Held{std::move(items), std::move(form)});
  RowForm<size_t> by_number{
      [held](size_t row) { return held->form.position(held->items[row]); },
      [held](JsonWriter& out, size_t row) { held->form.write(out, held->items[row]); },
      [held](JsonWriter& out, size_t row) { held->form.write_for_filter(out, held->items[row]); }};
  return answer_rows(executor, index, {held->items.size(), std::move(by_number)});
}

std::string creation_position(uint64_t create_index, std::string_view id);

template <class T>
std::string by_creation(const Ref<T>& object) {
  return creation_position(object->create_index, object->id);
}

// For a list that shows whole objects, oldest first.
template <class T>
RowForm<Ref<T>> whole_objects() {
  return {by_creation<T>, write_json<Ref<T>>, write_json<Ref<T>>};
}

}  // namespace berth::api
