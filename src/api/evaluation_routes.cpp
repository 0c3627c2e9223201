#include <set>

#include "api/allocation_views.hpp"
#include "api/page_seek.hpp"
#include "api/resource_routes.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

// The chain of evaluations that led to this one or follow from it.
std::vector<Ref<Evaluation>> related_to(const State& state, const Ref<Evaluation>& start) {
  std::vector<Ref<Evaluation>> found{start};
  std::set<std::string> seen{start->id};
  for (size_t next = 0; next < found.size(); ++next) {
    const Ref<Evaluation> eval = found[next];
    for (const std::string& id : {eval->previous_eval, eval->next_eval, eval->blocked_eval}) {
      const Ref<Evaluation> linked = state.find<Evaluation>(id);
      if (linked && seen.insert(id).second) found.push_back(linked);
    }
  }
  found.erase(found.begin());
  return found;
}

void list_evaluations(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Evaluation>()}, [&context, call](const State& state) {
    const auto is_wanted = [job = call.text("job"), status = call.text("status")](const Evaluation& eval) {
      return (job.empty() || eval.job_id == job) && (status.empty() || to_string(eval.status) == status);
    };
    std::vector<Ref<Evaluation>> evals =
        select_for_page<Evaluation>(state, state.evaluations_by_age(), call, "read-job", is_wanted);
    return answer_list(context.executor, index_of_table<Evaluation>(state), std::move(evals),
                       whole_objects<Evaluation>());
  });
}

void read_evaluation(const Context& context, const Call& call) {
  const Result<bool> related = call.flag("related");
  if (!related) return call.fail(related.error());
  serve_read(context, call, {topic<Evaluation>(call.id())}, [call, related = *related](const State& state) {
    const auto found = find_by_id<Evaluation>(state, call.id(), "eval");
    if (!found) return refuse(index_of_table<Evaluation>(state), found.error());
    const Ref<Evaluation>& eval = *found;
    if (!related) return answer_object(eval);
    return answer_json(eval->modify_index, [eval, others = related_to(state, eval)](JsonWriter& out) {
      out.begin_object();
      write_json_fields(out, *eval);
      write_json_member(out, "RelatedEvals", others);
      out.end_object();
    });
  });
}

void evaluation_allocations(const Context& context, const Call& call) {
  const Ref<Evaluation> eval = context.state().find<Evaluation>(call.id());
  const std::string job_key = eval ? store::owner_key(*eval) : call.id();
  serve_read(context, call, {topic<Allocation>(job_key)}, [&context, call, job_key](const State& state) {
    std::vector<Ref<Allocation>> allocs = state.allocations_by_job().list(job_key);
    std::erase_if(allocs, [&call](const Ref<Allocation>& alloc) { return alloc->eval_id != call.id(); });
    return answer_allocation_stubs(context, call, std::move(allocs));
  });
}

}  // namespace

Routes evaluation_routes(const Context& context) {
  return {
      {Verb::get, "/v1/evaluations", "read-job", with(context, list_evaluations)},
      {Verb::get, "/v1/evaluation/{id}", "read-job", with(context, read_evaluation)},
      {Verb::get, "/v1/evaluation/{id}/allocations", "read-job", with(context, evaluation_allocations)},
  };
}

}  // namespace berth::api
