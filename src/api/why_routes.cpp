#include "api/why_routes.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "api/exchanges.hpp"
#include "api/why_questions.hpp"
#include "why/why.hpp"

namespace berth::api {
namespace {

// With any of these there is something to explain. Each link of a chain is checked for itself.
constexpr std::string_view reads_something =
    "node:read|plugin:read|read-job|csi-read-volume|host-volume-read";

constexpr Duration pause_between_lists = 1s;

// A cause may lie in any of them.
template <class... Tables>
struct CauseTables {
  static std::vector<store::Topic> topics() { return {store::topic<Tables>()...}; }
  static uint64_t index(const store::State& state) { return std::max({index_of_table<Tables>(state)...}); }
};
using Explained = CauseTables<Job, Allocation, Evaluation, Deployment, Node, NodeLease, HostVolume, CsiPlugin,
                              CsiVolume, CsiClaim, CsiAttachment, Timetable, ChildTurn, DependencyWait,
                              store::Absentee, store::Cluster>;

why::Asker asker_of(const server::Server& server, const Call& call) {
  return {server.context().executor.wall_time(),
          [&call](std::string_view capability, std::string_view namespace_) {
            return call.may(capability, namespace_);
          }};
}

// `to_reply` makes the JSON, once the nodes have added what they know.
Answer answer_findings(server::Server& server, std::vector<why::Finding> findings,
                       std::string (*to_reply)(const std::vector<Explanation>&)) {
  return {Explained::index(server.context().state()),
          [&server, findings = std::move(findings), to_reply](const Call& call, const Headers& headers) {
            ask_nodes(server, findings, [call, headers, to_reply](const std::vector<Explanation>& complete) {
              call.reply_json(to_reply(complete), headers);
            });
          }};
}

void explain_one(server::Server& server, const Call& call) {
  const why::Wanted wanted{call.id(), parse_enum<SubjectKind>(call.text("kind")), namespace_of(call)};
  if (!wanted.kind && !call.text("kind").empty()) {
    return call.fail(invalid("the kind must be job, allocation, volume, plugin, node or deployment, not {}",
                             quote(call.text("kind"))));
  }
  serve_read(server.context(), call, Explained::topics(), [&server, call, wanted](const store::State& state) {
    Result<why::Finding> finding = why::explain(state, asker_of(server, call), wanted);
    if (!finding) return refuse(Explained::index(state), finding.error());
    return answer_findings(server, {*std::move(finding)},
                           [](const std::vector<Explanation>& one) { return to_json(one.front()); });
  });
}

void list_troubled(server::Server& server, const Call& call) {
  serve_read(server.context(), call, Explained::topics(), [&server, call](const store::State& state) {
    const std::string namespace_ = namespace_of(call);
    if (namespace_ != all_namespaces && !state.find<Namespace>(namespace_) &&
        call.may("read-job", namespace_))
      return refuse(Explained::index(state), not_found("there is no namespace {}", quote(namespace_)));
    return answer_findings(server, why::explain_all(state, asker_of(server, call), namespace_),
                           [](const std::vector<Explanation>& all) { return to_json(all); });
  });
}

// The list looks at every allocation, and a busy cluster always has news. So a caller that waits is paced.
void explain_troubled(server::Server& server, const Call& call) {
  const Result<int64_t> index = call.integer("index");
  if (!index || *index <= 0) return list_troubled(server, call);
  const auto pause = std::make_shared<Subscription>(
      server.context().executor.after(pause_between_lists, [&server, call] { list_troubled(server, call); }));
  call.responder()->on_abandoned([pause] {});
}

}  // namespace

Routes why_routes(server::Server& server) {
  return {
      {Verb::get, "/v1/why", reads_something, std::bind_front(explain_troubled, std::ref(server))},
      {Verb::get, "/v1/why/{id}", reads_something, std::bind_front(explain_one, std::ref(server))},
  };
}

}  // namespace berth::api
