#include "client/supply/template_state.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace berth::client {
namespace {

constexpr size_t most_lookups_named = 3;

bool awaits_answer(const TemplateState& state, const LookupStates& lookups) {
  return std::ranges::any_of(state.queries,
                             [&](const tmpl::Query& query) { return lookups.at(query).is_pending(); });
}

// Only a change to a file that is whole and up to date waits for things to calm down.
std::optional<Instant> render_time(const TemplateState& state, const LookupStates& lookups, bool is_urgent) {
  if (state.is_inert() || (!state.is_wanted && !state.first_change) || awaits_answer(state, lookups))
    return std::nullopt;
  if (is_urgent || !state.is_decided || !state.output || !state.missing.empty()) return Instant::min();
  return std::min(saturating_add(state.last_change, state.wait.min),
                  saturating_add(*state.first_change, state.wait.max));
}

bool share_a_query(const TemplateState& left, const TemplateState& right) {
  return std::ranges::any_of(left.queries,
                             [&](const tmpl::Query& query) { return right.queries.contains(query); });
}

}  // namespace

RenderPlan plan_renders(std::span<const TemplateState> templates, const LookupStates& lookups, Instant now,
                        bool is_urgent) {
  RenderPlan plan;
  std::vector<size_t> later;
  for (size_t index = 0; index < templates.size(); ++index) {
    const std::optional<Instant> time = render_time(templates[index], lookups, is_urgent);
    if (!time && templates[index].is_held) later.push_back(index);
    if (!time) continue;
    (*time <= now ? plan.due : later).push_back(index);
    if (*time > now) plan.wake_at = std::min(plan.wake_at.value_or(*time), *time);
  }
  for (size_t next = 0; next < plan.due.size(); ++next) {
    const TemplateState& due = templates[plan.due[next]];
    const auto joining =
        std::ranges::partition(later, [&](size_t index) { return !share_a_query(due, templates[index]); });
    plan.due.insert(plan.due.end(), joining.begin(), joining.end());
    later.erase(joining.begin(), joining.end());
  }
  return plan;
}

bool must_hold(const TemplateState& state, std::span<const TemplateState> all) {
  const auto is_issued_to_both = [&](const tmpl::Query& query) {
    const bool is_write =
        query.source == tmpl::Source::vault_write || query.source == tmpl::Source::vault_certificate;
    return is_write && state.queries.contains(query);
  };
  return state.output && std::ranges::any_of(all, [&](const TemplateState& other) {
           const bool lags = other.fault || !other.missing.empty() || other.first_change;
           return &other != &state && other.output && lags &&
                  std::ranges::any_of(other.queries, is_issued_to_both);
         });
}

std::optional<TemplateTrouble> trouble_of(const TemplateState& state, const LookupStates& lookups) {
  if (state.fault) return TemplateTrouble{*state.fault, true};
  std::vector<std::string> named;
  bool is_definite = false;
  for (const tmpl::Query& query : state.queries) {
    const auto& [label, answer, failure] = lookups.at(query);
    if (failure && failure->kind == ErrorKind::forbidden && query.source == tmpl::Source::file)
      return TemplateTrouble{invalid("{}: {}", label, failure->message), true};
    if (!failure && !state.missing.contains(query)) continue;
    named.push_back(failure ? fmt::format("{} ({})", label, failure->message) : label);
    is_definite = is_definite || (failure ? failure->kind != ErrorKind::unavailable : answer != nullptr);
  }
  if (named.empty()) return std::nullopt;
  if (const size_t count = named.size(); count > most_lookups_named) {
    named.resize(most_lookups_named);
    named.push_back(fmt::format("and {} more", count - most_lookups_named));
  }
  return TemplateTrouble{{is_definite ? ErrorKind::not_found : ErrorKind::unavailable, join(named, ", ")}};
}

}  // namespace berth::client
