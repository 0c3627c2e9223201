#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/supply/settings.hpp"
#include "model/task_files.hpp"
#include "tmpl/template.hpp"

// How a task's templates stand, and what follows from that. Pure.
namespace berth::client {

struct LookupState {
  std::string label;
  Ref<tmpl::Answer> answer;  // The last, which a failure leaves in place.
  std::optional<Error> failure;

  bool is_pending() const { return !answer && !failure; }
};
using LookupStates = std::map<tmpl::Query, LookupState>;

// A template's output, as it is in its file.
struct Output {
  std::string digest;
  StringMap variables;
  Timestamp written_at;  // Never, unless that was while a run was starting.
};

struct TemplateState {
  const Template* spec = nullptr;
  RenderWait wait;
  std::string path;                   // From the allocation's directory. Empty if it could not be loaded.
  std::optional<std::string> source;  // The content of its `source`, once that has been read.

  std::optional<Output> output;
  std::optional<Error> fault;
  std::set<tmpl::Query> missing;  // In the last pass.
  std::set<tmpl::Query> queries;  // Of the last pass, and Vault's of those since one was whole.

  bool is_wanted = true;                // The task waits for a pass that has not begun.
  bool is_decided = false;              // One has ended since, and was not left waiting for an answer.
  bool is_held = false;                 // Its new text waits for another template's.
  std::optional<Instant> first_change;  // Of an answer, since the last pass began.
  Instant last_change;

  const std::string& text() const { return source ? *source : *spec->embedded_tmpl; }
  bool is_final() const { return *spec->once && output; }
  bool is_inert() const { return is_final() || path.empty(); }
};

struct RenderPlan {
  std::vector<size_t> due;
  std::optional<Instant> wake_at;
};

// Templates that share a lookup are rendered together, so that a certificate is never beside another's key.
RenderPlan plan_renders(std::span<const TemplateState> templates, const LookupStates& lookups, Instant now,
                        bool is_urgent);

// Whether another template needs the same answer to a write to Vault, and cannot follow its change.
bool must_hold(const TemplateState& state, std::span<const TemplateState> all);

struct TemplateTrouble {
  Error what;             // Of the kind `unavailable` if it may well pass soon.
  bool is_fault = false;  // As opposed to something that is not there yet.
};

// Why this template has no output, or may have an outdated one.
std::optional<TemplateTrouble> trouble_of(const TemplateState& state, const LookupStates& lookups);

}  // namespace berth::client
