#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "why/why.hpp"

// What the families of causes build their answers from.
namespace berth::why {

// A subject, and what it takes to read it.
struct About {
  Subject subject;
  std::string_view capability;
};

About about(const Job& job);
About about(const Allocation& alloc);
About about(const Deployment& deployment);
About about(const Node& node);
About about(const CsiVolume& volume);
About about(const HostVolume& volume);
About about(const CsiPlugin& plugin);
About about_plugin(const std::string& id);
About about_volume(const std::string& namespace_, const VolumeId& id);
About about_nodes();

// All that a step says must be open to whoever may read its subject. A fact about anything else goes in a
// step of its own, since access is checked between steps and nowhere else.
struct Step {
  About about;
  std::string_view cause;
  Outlook outlook = Outlook::waiting;
  std::string text;
  std::vector<std::string> detail;
  std::string next;
  std::vector<Advice> advice;
  std::optional<NodeQuestion> question;
};

// From an effect to its root cause. Empty if there is nothing to tell.
using Chain = std::vector<Step>;

Chain because(Step effect, Chain causes);

// For what is over, and needs nobody any more.
Chain as_history(Chain chain);

// That of its worst step.
Outlook outlook_of(const Chain& chain);
bool is_stuck(const Chain& chain);

// Of two that are equally bad, the one that was there stays.
void keep_worse(Chain& worst, Chain other);

// The work on one subject.
class Inquiry {
 public:
  Inquiry(const store::State& of, Timestamp at) : state(of), now(at) {}

  // For the turns that may lead in a circle, as when a plugin waits for its own volume, or to one thing many
  // times. Empty if the trail is there already, or has grown too long.
  Chain once(const std::string& key, const std::function<Chain()>& trace);

  // Before it turns to another thing.
  void forget_trail() { traced_.clear(); }

  const store::State& state;
  const Timestamp now;

 private:
  std::map<std::string, Chain> traced_;
  int depth_ = 0;
};

// The chain as far as the asker may follow it. It must not be empty.
Finding disclose(const Subject& subject, Chain chain, const Asker& asker);

}  // namespace berth::why
