#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "client/supply/context.hpp"
#include "client/supply/feed.hpp"
#include "client/supply/notice.hpp"
#include "client/supply/rendering.hpp"
#include "client/supply/supply.hpp"
#include "client/supply/template_state.hpp"

namespace berth::client {

// Keeps the files of one task's templates up to date. A file is replaced only by a whole, valid output, so no
// failure takes away what the task has.
class TemplateSet {
 public:
  // `changed` runs later, whenever an answer below may be new.
  TemplateSet(const SupplyContext& context, Feed feed, std::function<void()> changed);

  // Renders at once, with the task's variables as they are now. Call it first. `anew` also writes what is
  // unchanged.
  void refresh(const StringMap& tokens, bool anew = false);

  // Whether no file is being written, and every template has been tried with all that can be known.
  bool is_settled() const;
  bool has_all_outputs() const;
  // Why one of the outputs that it lacks will not come.
  std::optional<Error> fault() const;
  // Whether one has no output to be had until the templates are loaded again.
  bool is_ill_loaded() const;

  // From `env` templates; a later one wins. `only_looked_up` leaves out those that hold only what the job
  // file does.
  StringMap variables(bool only_looked_up = false) const;
  Supplies supplies() const;

  // The destinations of the `env` templates that may yet set a variable: those that mention it, or else all.
  std::vector<std::string> might_set(const std::string& variable) const;

 private:
  bool is_starting() const;
  void advance();
  void advance_soon();
  void begin_pass(const std::vector<size_t>& due);
  void on_rendered(std::vector<RenderOutcome> outcomes);
  void write(std::vector<RenderOutcome> outcomes);
  void on_written(std::vector<RenderOutcome> outcomes, const Status& status);
  void end_pass();

  void take_lookups(TemplateState& state, const RenderOutcome& outcome);
  void on_answer(const tmpl::Query& query, const Result<Ref<tmpl::Answer>>& answer);
  void drop_unused_lookups();
  void tell_trouble();

  const SupplyContext& context_;
  Feed feed_;
  std::function<void()> changed_;
  Ref<StringMap> environment_;
  std::vector<TemplateState> templates_;
  LookupStates lookups_;
  std::map<tmpl::Query, Subscription> subscriptions_;

  bool is_busy_ = true;  // Loading, rendering or writing.
  bool is_anew_ = false;
  Subscription loading_;
  Subscription timer_;
  Subscription rewrite_;
  Notice trouble_{context_};
  Lifetime lifetime_;
};

}  // namespace berth::client
