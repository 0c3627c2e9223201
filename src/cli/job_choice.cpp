#include "cli/job_choice.hpp"

#include <utility>

#include "base/text.hpp"
#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "model/requests.hpp"

namespace berth::cli {

Result<ChosenJob> choose_job(const Session& session) {
  Result<Fetched<Job>> found = find_job(session.api(), session.operand(0));
  if (!found) return found.error();
  const std::string id = found->value.id.value_or("");
  Api api = session.api().in_namespace(found->value.namespace_.value_or(""));
  return ChosenJob{std::move(found->value), std::move(found->json), id, std::move(api),
                   Target("/v1/job") / id};
}

Result<int> follow_job_write(Session& session, const ChosenJob& chosen, const Result<Reply>& reply) {
  const Result<JobWriteReply> written = decode<JobWriteReply>(reply);
  if (!written) return written.error();
  if (!written->warnings.empty()) session.output().say(written->warnings, Tone::warning);
  if (is_template(chosen.job)) {
    session.output().say(fmt::format(
        "Job {} is submitted. It runs nothing itself, so there is nothing to follow", quote(chosen.id)));
  }
  if (written->eval_id.empty()) return exit_success;
  if (!session.arguments().on("detach"))
    return monitor_evaluation(session, chosen.api, written->eval_id, Follow::through_deployment);
  session.output().say("Evaluation ID: " + written->eval_id);
  return exit_success;
}

Command on_job(SessionAction handler, Command command) {
  if (command.operands.empty()) {
    command.operands = "<job>";
    command.min_operands = 1;
    command.max_operands = 1;
  }
  return with_session(handler, std::move(command));
}

}  // namespace berth::cli
