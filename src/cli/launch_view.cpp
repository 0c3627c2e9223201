#include "cli/launch_view.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "model/dispatch.hpp"
#include "model/schedule.hpp"
#include "tzdb/system_zones.hpp"

namespace berth::cli {
namespace {

bool takes_dispatches(const Job& job) {
  return job.parameterized_job && !job.dispatched;
}

Section inputs(const ParameterizedJobConfig& parameters) {
  return {"Parameterized Job", key_values({{"Payload", parameters.payload},
                                           {"Required Metadata", join(parameters.meta_required, ", ")},
                                           {"Optional Metadata", join(parameters.meta_optional, ", ")}})};
}

std::string counts_table(const ChildrenSummary& counts) {
  Pairs record = {{"Pending", std::to_string(counts.pending)},
                  {"Running", std::to_string(counts.running)},
                  {"Dead", std::to_string(counts.dead)}};
  if (counts.queued > 0) record.emplace_back("Queued", std::to_string(counts.queued));
  return table_of_records({record});
}

// From 1, by ID.
std::map<std::string_view, size_t> places_in_queue(std::span<const JobStub> children) {
  std::vector<const JobStub*> queue;
  for (const JobStub& child : children) {
    if (child.status_description == waits_for_its_turn) queue.push_back(&child);
  }
  std::ranges::sort(queue, {},
                    [](const JobStub* child) { return std::pair(-child->priority, child->create_index); });
  std::map<std::string_view, size_t> places;
  for (const JobStub* child : queue) {
    places.emplace(child->id, places.size() + 1);
  }
  return places;
}

std::string children_table(std::span<const JobStub> children) {
  const std::map<std::string_view, size_t> places = places_in_queue(children);
  std::vector<Row> rows = {{"ID", "Status"}};
  for (const JobStub& child : children) {
    std::string status = child.status;
    if (const auto place = places.find(child.id); place != places.end()) {
      status += fmt::format(" (number {} in the queue)", place->second);
    } else if (!child.status_description.empty()) {
      status += fmt::format(" ({})", child.status_description);
    }
    rows.push_back({child.id, std::move(status)});
  }
  return table(rows);
}

}  // namespace

std::string next_launch(const Job& job, Timestamp now) {
  if (is_stopped(job)) return "none (job stopped)";
  if (!launches_by_the_clock(job))
    return takes_dispatches(job) ? "none (until dispatched)" : "none (not enabled)";
  const Result<Schedule> schedule = Schedule::of(*job.periodic, tzdb::system_zones().get());
  if (!schedule) return fmt::format("unknown ({})", schedule.error().message);
  const std::optional<Timestamp> next = schedule->next_after(now);
  if (!next) return "none (no date is left)";
  return fmt::format("{} ({})", format_time(*next), format_relative(*next, now));
}

Pairs launch_facts(const Job& job, Timestamp now) {
  Pairs facts;
  const auto add = [&facts](const char* key, const std::string& value) {
    if (!value.empty()) facts.emplace_back(key, value);
  };
  if (job.periodic) add("Next Periodic Launch", next_launch(job, now));
  if (is_template(job) && max_running_of(job) > 0) add("Max Running", std::to_string(max_running_of(job)));
  add("Parent ID", job.parent_id.value_or(""));
  add("Idempotency Token", job.dispatch_idempotency_token.value_or(""));
  std::vector<std::string> others;
  for (const auto& [other, condition] : job.depends_on) {
    others.push_back(condition.empty() ? other : fmt::format("{} ({})", other, condition));
  }
  add("Depends On", join(others, ", "));
  add("Status Description", job.status_description.value_or(""));
  return facts;
}

Report children_report(const Job& parent, const ChildrenSummary& counts, std::span<const JobStub> children) {
  if (!takes_dispatches(parent)) {
    return {{"Children Job Summary", counts_table(counts)},
            {"Previously Launched Jobs", children.empty() ? "No launched jobs" : children_table(children)}};
  }
  return {inputs(*parent.parameterized_job),
          {"Parameterized Job Summary", counts_table(counts)},
          {"Dispatched Jobs", children.empty() ? "No dispatched jobs" : children_table(children)}};
}

}  // namespace berth::cli
