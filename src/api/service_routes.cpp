#include <algorithm>
#include <optional>
#include <utility>

#include "api/filter.hpp"
#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "api/service_choice.hpp"
#include "server/catalog.hpp"
#include "server/services.hpp"

namespace berth::api {
namespace {

using server::Selection;
using server::Server;
using Instance = Ref<ServiceRegistration>;

constexpr std::string_view reading_services = "read-job|workload";

Watcher watcher_of(Server& server, const Selection& selection) {
  return std::bind_front(&server::Catalog::watch, &server.catalog(), selection);
}

RowForm<Instance> by_id() {
  return {[](const Instance& instance) { return instance->namespace_ + "." + instance->id; },
          write_json<Instance>, write_json<Instance>};
}

// The list is filtered again on its way out, but the choice must be made among those that pass.
Result<Registrations> passing(const std::string& expression, const Registrations& instances) {
  if (trim(expression).empty()) return instances;
  const Result<Filter> filter = Filter::parse(expression);
  if (!filter) return filter.error();
  Registrations passed;
  for (const Instance& instance : instances) {
    const Result<JsonDocument> document = JsonDocument::parse(to_json(instance));
    const Result<bool> matches = document ? filter->matches(document->root()) : document.error();
    if (!matches) return matches.error();
    if (*matches) passed.push_back(instance);
  }
  return passed;
}

Answer answer_instances(Executor& executor, const Call& call, server::Catalog::Found found) {
  if (call.text("choose").empty())
    return answer_list(executor, found.index, std::move(found.instances), by_id());
  const Result<ServiceChoice> choice = ServiceChoice::parse(call.text("choose"));
  const Result<Registrations> candidates =
      choice ? passing(call.text("filter"), found.instances) : choice.error();
  if (!candidates) return refuse(found.index, candidates.error());
  RowForm<Instance> by_rank = by_id();
  by_rank.position = [choice = *choice](const Instance& instance) {
    return fmt::format("{:016x}", choice.rank_of(*instance));
  };
  return answer_list(executor, found.index, choice->pick(*candidates), std::move(by_rank));
}

void serve_instances(Server& server, const Call& call, Selection selection,
                     std::function<bool(const Instance&)> is_unwanted = nullptr) {
  const Result<bool> healthy = call.flag("healthy");
  if (!healthy) return call.fail(healthy.error());
  selection.healthy_only = *healthy;
  serve_view(server.context(), call, watcher_of(server, selection),
             [&server, call, selection, is_unwanted = std::move(is_unwanted)] {
               server::Catalog::Found found = server.catalog().find(selection);
               if (is_unwanted) std::erase_if(found.instances, is_unwanted);
               keep_allowed(call, reading_services, found.instances);
               return answer_instances(server.context().executor, call, std::move(found));
             });
}

void keep_with_prefix(std::vector<NamespaceServices>& namespaces, const std::string& prefix) {
  for (NamespaceServices& row : namespaces) {
    std::erase_if(row.services,
                  [&](const ServiceStub& stub) { return !stub.service_name.starts_with(prefix); });
  }
  std::erase_if(namespaces, [](const NamespaceServices& row) { return row.services.empty(); });
}

void list(Server& server, const Call& call) {
  const std::string namespace_ = namespace_of(call);
  serve_view(server.context(), call, watcher_of(server, Selection::names_in(namespace_)),
             [&server, call, namespace_, prefix = call.text("prefix")] {
               server::Catalog::Names names = server.catalog().names(namespace_);
               keep_with_prefix(names.namespaces, prefix);
               std::erase_if(names.namespaces, [&](const NamespaceServices& row) {
                 return !call.may(reading_services, row.namespace_);
               });
               return answer_with(names.index, std::move(names.namespaces));
             });
}

void read_service(Server& server, const Call& call) {
  const Result<bool> ignore_case = call.flag("ignore_case");
  if (!ignore_case) return call.fail(ignore_case.error());
  const Selection selection = Selection::named(namespace_of(call), call.id());
  if (*ignore_case) return serve_instances(server, call, selection);
  serve_instances(server, call, selection,
                  [namespace_ = namespace_of(call), name = call.id()](const Instance& instance) {
                    return instance->service_name != name ||
                           (instance->namespace_ != namespace_ && namespace_ != all_namespaces);
                  });
}

// A refusal tells of the state, and so goes through the gate.
void fail_when_durable(Server& server, const Call& call, Error error) {
  server.context().store.when_durable([call, error = std::move(error)](const Status& durable) {
    call.fail(durable ? error : durable.error());
  });
}

void of_job(Server& server, const Call& call) {
  if (!server.context().state().find<Job>(job_key_of(call)))
    return fail_when_durable(server, call, job_not_found(call));
  serve_instances(server, call, Selection::of_job(job_key_of(call)));
}

void of_allocation(Server& server, const Call& call) {
  const auto alloc = find_by_id<Allocation>(server.context().state(), call.id(), "alloc");
  if (!alloc) return fail_when_durable(server, call, alloc.error());
  serve_instances(server, call, Selection::of_allocation(call.id()));
}

void remove_service(Server& server, const Call& call) {
  const size_t slash = call.id().find('/');
  if (slash == std::string::npos) return call.fail(invalid("the path must be /v1/service/NAME/ID"));
  const std::string name = call.id().substr(0, slash);
  const std::string id = call.id().substr(slash + 1);
  serve_write(server.context(), call, [&](server::Edit& edit) -> Result<std::string> {
    for (const Instance& instance :
         server.catalog().find(Selection::named(namespace_of(call), name)).instances) {
      if (instance->id != id || instance->namespace_ != namespace_of(call)) continue;
      if (const Status deleted = server::delete_service(edit, instance->alloc_id, id); !deleted)
        return deleted.error();
      return "";
    }
    return not_found("service registration not found: {} of {} in namespace {}", quote(id), quote(name),
                     quote(namespace_of(call)));
  });
}

}  // namespace

Routes service_routes(Server& server) {
  const auto on = [&server](void (*handler)(Server&, const Call&)) {
    return [&server, handler](const Call& call) { handler(server, call); };
  };
  return {
      {Verb::get, "/v1/services", reading_services, on(list)},
      {Verb::get, "/v1/service/{id}", reading_services, on(read_service)},
      {Verb::remove, "/v1/service/{id}", "delete-service-registration", on(remove_service)},
      {Verb::get, "/v1/job/{id}/services", "read-job", on(of_job)},
      {Verb::get, "/v1/allocation/{id}/services", "read-job", on(of_allocation)},
  };
}

}  // namespace berth::api
