#include "why/why.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// How one subject is looked into.
struct Lead {
  Subject subject;
  std::function<Chain(Inquiry&)> trace;
};

template <class T>
Lead lead_to(const Ref<T>& object) {
  return {about(*object).subject, [object](Inquiry& inquiry) { return trace(inquiry, *object); }};
}

// People know the others by the start of a UUID.
bool goes_by_name(const Subject& subject) {
  return subject.kind != SubjectKind::allocation && subject.kind != SubjectKind::deployment;
}

bool is_in(const Subject& subject, std::string_view namespace_) {
  return namespace_ == all_namespaces || subject.namespace_.empty() || subject.namespace_ == namespace_;
}

Step all_is_well(const About& about) {
  const Subject& subject = about.subject;
  return {.about = about,
          .cause = "ok",
          .outlook = Outlook::ok,
          .text = fmt::format("Nothing is wrong with {} {}.", to_string(subject.kind),
                              goes_by_name(subject) ? quote(subject.name) : short_id(subject.id))};
}

class Search {
 public:
  Search(const store::State& state, const Asker& asker, const Wanted& wanted)
      : state_(state), asker_(asker), wanted_(wanted) {}

  Result<Lead> run() && {
    look_by_name<Job>();
    look_by_name<CsiVolume>();
    look_by_name<HostVolume>();
    look_by_name<CsiPlugin>();
    look_by_name<Node>();
    look_by_uuid<Deployment>();
    look_by_uuid<Allocation>();
    if (exact_.empty() && partial_.empty()) look_by_evaluation();

    // A job is often named like its volume, so among exact matches the first kind wins.
    std::vector<Lead>& found = exact_.empty() ? partial_ : exact_;
    if (found.empty()) return nothing_matches();
    const SubjectKind first = found.front().subject.kind;
    if (!exact_.empty()) std::erase_if(found, [&](const Lead& lead) { return lead.subject.kind != first; });
    if (found.size() > 1) return several_match(found);
    return std::move(found.front());
  }

 private:
  static constexpr size_t most_named = 10;

  template <class T>
  void look_by_name() {
    for (const auto& [key, object] : state_.table<T>().rows()) {
      consider(object, false);
    }
  }

  template <class T>
  void look_by_uuid() {
    for (const Ref<T>& object : state_.table<T>().with_prefix(wanted_.id)) {
      consider(object, object->id == wanted_.id);
    }
  }

  // `job run` prints an evaluation's ID, which stands for its job.
  void look_by_evaluation() {
    const std::vector<Ref<Evaluation>> evals = state_.table<Evaluation>().with_prefix(wanted_.id);
    if (evals.size() != 1 || wanted_.kind || wanted_.id.size() < short_id(evals.front()->id).size()) return;
    const Ref<Job> job = state_.find<Job>(store::owner_key(*evals.front()));
    if (job && asker_.may(about(*job).capability, *job->namespace_)) exact_.push_back(lead_to(job));
  }

  template <class T>
  void consider(const Ref<T>& object, bool in_any_namespace) {
    const auto [subject, capability] = about(*object);
    const bool has_own_name = std::is_same_v<T, Node> || std::is_same_v<T, HostVolume>;
    const bool is_exact = subject.id == wanted_.id || (has_own_name && subject.name == wanted_.id);
    if (!is_exact && !subject.id.starts_with(wanted_.id)) return;
    if (wanted_.kind.value_or(subject.kind) != subject.kind) return;
    if (!in_any_namespace && !is_in(subject, wanted_.namespace_)) return;
    std::vector<Lead>& found = is_exact ? exact_ : partial_;
    if (found.size() <= most_named && asker_.may(capability, subject.namespace_))
      found.push_back(lead_to(object));
  }

  Error nothing_matches() const {
    return not_found(
        "no {} matches {}{}",
        wanted_.kind ? to_string(*wanted_.kind) : "job, allocation, volume, plugin, node or deployment",
        quote(wanted_.id),
        wanted_.namespace_ == all_namespaces ? "" : " in namespace " + quote(wanted_.namespace_));
  }

  Error several_match(const std::vector<Lead>& found) const {
    std::vector<std::string> names;
    for (const auto& [subject, trace] : found) {
      const bool needs_namespace = wanted_.namespace_ == all_namespaces && !subject.namespace_.empty();
      names.push_back(fmt::format("{} {}{}", to_string(subject.kind), quote(subject.id),
                                  needs_namespace ? " in namespace " + quote(subject.namespace_) : ""));
    }
    if (names.size() > most_named) names.back() = "and more";
    return invalid("{} matches several things: {}", quote(wanted_.id), join(names, ", "));
  }

  const store::State& state_;
  const Asker& asker_;
  const Wanted& wanted_;
  std::vector<Lead> exact_;
  std::vector<Lead> partial_;
};

struct Troubles {
  std::vector<Finding> stuck;
  std::vector<Finding> waiting;
};

// It stops once the list is full of stuck things, so that an outage of everything costs no more than one of
// fifty.
template <class T>
void add_troubled(Troubles& all, const store::State& state, const Asker& asker, std::string_view namespace_) {
  std::vector<Finding> stuck;
  std::vector<Finding> waiting;
  Inquiry inquiry(state, asker.now);
  for (const auto& [key, object] : state.table<T>().rows()) {
    const auto [subject, capability] = about(*object);
    if (!is_in(subject, namespace_) || !asker.may(capability, subject.namespace_)) continue;
    inquiry.forget_trail();
    Chain chain = trace(inquiry, *object);
    if (outlook_of(chain) == Outlook::ok) continue;
    std::vector<Finding>& alike = is_stuck(chain) ? stuck : waiting;
    if (alike.size() < most_listed_of_a_kind) alike.push_back(disclose(subject, std::move(chain), asker));
    if (stuck.size() == most_listed_of_a_kind) break;
  }
  waiting.resize(std::min(waiting.size(), most_listed_of_a_kind - stuck.size()));
  std::ranges::move(stuck, std::back_inserter(all.stuck));
  std::ranges::move(waiting, std::back_inserter(all.waiting));
}

}  // namespace

Result<Finding> explain(const store::State& state, const Asker& asker, const Wanted& wanted) {
  if (wanted.id.empty()) return invalid("the ID is empty");
  const Result<Lead> lead = Search(state, asker, wanted).run();
  if (!lead) return lead.error();
  Inquiry inquiry(state, asker.now);
  Chain chain = lead->trace(inquiry);
  if (chain.empty()) chain.push_back(all_is_well({lead->subject, "caller"}));
  return disclose(lead->subject, std::move(chain), asker);
}

std::vector<Finding> explain_all(const store::State& state, const Asker& asker, std::string_view namespace_) {
  Troubles all;
  add_troubled<Job>(all, state, asker, namespace_);
  add_troubled<CsiVolume>(all, state, asker, namespace_);
  add_troubled<HostVolume>(all, state, asker, namespace_);
  add_troubled<CsiPlugin>(all, state, asker, namespace_);
  add_troubled<Node>(all, state, asker, namespace_);
  std::ranges::move(all.waiting, std::back_inserter(all.stuck));
  return std::move(all.stuck);
}

}  // namespace berth::why
