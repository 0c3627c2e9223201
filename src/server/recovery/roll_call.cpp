#include "server/recovery/roll_call.hpp"

#include <vector>

#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::server {
namespace {

void end_settling(Edit& edit) {
  store::Cluster cluster = edit.state().cluster();
  if (std::exchange(cluster.is_settling, false)) edit.put(std::move(cluster));
}

}  // namespace

RollCall::RollCall(const Context& context) {
  if (!context.state().cluster().is_settling) return;
  timer_ = context.executor.after(context.settings.restore_settling_time, [&context] {
    Edit edit(context);
    end_settling(edit);
    edit.commit();
    if (const size_t absent = context.state().table<store::Absentee>().size(); absent > 0) {
      log::warn("since the restore, volumes wait for the report of {}; see `berth volume status`",
                count_of(static_cast<int64_t>(absent), "node"));
    }
  });
}

std::string end_roll_call(Edit& edit) {
  const std::vector<Ref<store::Absentee>> absent = edit.state().table<store::Absentee>().with_prefix("");
  if (absent.empty() && !edit.state().cluster().is_settling) return "No volume waits because of a restore";
  end_settling(edit);
  for (const Ref<store::Absentee>& absentee : absent) {
    edit.erase(absentee);
  }
  if (absent.empty()) return "Every known node has reported, and volumes no longer wait for others";
  return fmt::format("On your word, volumes no longer wait for the report of {}",
                     count_of(std::ssize(absent), "node"));
}

}  // namespace berth::server
