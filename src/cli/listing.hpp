#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cli/session.hpp"

// What the commands that list things share: filters, pages and -json.
namespace berth::cli {

inline constexpr Flag filter_flag{"filter", "expression",
                                  "List only what matches, as in 'Status == \"running\"'."};
inline constexpr Flag per_page_flag{"per-page", "number",
                                    "List at most this many, and say how to get the rest."};
inline constexpr Flag page_token_flag{"page-token", "token", "Go on from where an earlier page ended."};

enum class Order { as_sent, newest_first };

// Turns the JSON of a list into what is shown.
using ListRenderer = std::function<Result<std::string>(std::string_view json)>;

// Fetches the page that the flags ask for, and prints it as JSON or through `render`.
Result<int> print_list(Session& session, const Target& list, Order order, const ListRenderer& render);

// Prints `to_table` of the list, or `if_empty`.
template <class T, class ToTable>
Result<int> print_table(Session& session, const Target& list, Order order, std::string_view if_empty,
                        const ToTable& to_table) {
  return print_list(session, list, order, [&](std::string_view json) -> Result<std::string> {
    const auto items = decode<std::vector<T>>(json);
    if (!items) return items.error();
    if (items->empty()) return std::string(if_empty);
    return to_table(*items, session.view());
  });
}

// Says how to go on from this token.
std::string next_page_hint(const std::string& token);

// An error if a flag that shapes a list was given along with one thing's ID.
Status refuse_list_flags(const Arguments& arguments);

template <class T>
Result<std::vector<T>> fetch_newest_first(const Api& api, const Target& list) {
  auto items = decode<std::vector<T>>(api.get(list));
  if (!items) return items;
  std::ranges::sort(*items, [](const T& left, const T& right) {
    return std::tie(right.create_index, left.id) < std::tie(left.create_index, right.id);
  });
  return items;
}

}  // namespace berth::cli
