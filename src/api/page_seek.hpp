#pragma once

#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

#include "api/exchanges.hpp"

// One page of a list that is ordered by_creation(), found without going through the whole table.
namespace berth::api {

struct PageSeek {
  std::optional<store::Birth> start;
  bool reverse = false;
  size_t rows = 0;
};

// Nothing if the request is not for a page, or if which rows are on it cannot be told from their order.
std::optional<PageSeek> page_seek_of(const Call& call);

// A page, the row after it and perhaps a few more, in no order. Nothing if too few of `births` are wanted.
template <class T, class IsWanted>
std::optional<std::vector<Ref<T>>> gather_page(const store::Table<T>& table, std::ranges::range auto births,
                                               const PageSeek& seek, IsWanted is_wanted) {
  // Each takes a search, so a scan of the table soon costs less.
  const size_t most_steps = 1000 + (table.size() / 16);
  std::vector<Ref<T>> found;
  size_t past_start = 0;
  size_t steps = 0;
  std::optional<store::Birth> previous;
  for (const store::Birth birth : births) {
    if (past_start > seek.rows) break;
    if (++steps > most_steps) return std::nullopt;
    if (std::exchange(previous, birth) == birth) continue;
    for (Ref<T>& object : store::objects_born(table, birth)) {
      if (!is_wanted(*object)) continue;
      found.push_back(std::move(object));
      if (birth != seek.start) ++past_start;
    }
  }
  return found;
}

// As select_by_prefix() and then `is_wanted`, but it may leave out what is not on the page.
template <class T, class IsWanted>
std::vector<Ref<T>> select_for_page(const store::State& state, const store::CreationOrder& order,
                                    const Call& call, std::string_view capability, IsWanted is_wanted) {
  if (const std::optional<PageSeek> seek = page_seek_of(call)) {
    const auto is_shown = [&, wanted = namespace_of(call)](const T& object) {
      return (wanted == all_namespaces || wanted == object.namespace_) && is_wanted(object) &&
             call.may(capability, object.namespace_);
    };
    const auto& births = order.births();
    std::optional<std::vector<Ref<T>>> page;
    if (seek->reverse) {
      const auto first = std::reverse_iterator(seek->start ? births.upper_bound(*seek->start) : births.end());
      page = gather_page(state.table<T>(), std::ranges::subrange(first, births.rend()), *seek, is_shown);
    } else {
      const auto first = births.lower_bound(seek->start.value_or(store::Birth()));
      page = gather_page(state.table<T>(), std::ranges::subrange(first, births.end()), *seek, is_shown);
    }
    if (page) return *std::move(page);
  }
  std::vector<Ref<T>> found = select_by_prefix<T>(state, call, capability);
  std::erase_if(found, [&](const Ref<T>& object) { return !is_wanted(*object); });
  return found;
}

}  // namespace berth::api
