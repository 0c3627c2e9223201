#include "fake_supplies.hpp"

#include "model/signed_identity.hpp"

namespace berth::client::testing {

void FakeFiles::put(const std::string& alloc_id, std::vector<TaskFile> batch, Done done) {
  if (!write_fault) {
    batches.emplace_back();
    for (const TaskFile& file : batch) {
      files[alloc_id + "/" + file.path] = file;
      batches.back().push_back(file.path);
    }
  }
  executor_.post(
      [done = std::move(done), status = write_fault ? Status(*write_fault) : Status()] { done(status); });
}

void FakeFiles::read(const std::string& alloc_id, FilePlace place, Read done) {
  if (place.path.starts_with("./")) place.path.erase(0, 2);
  const auto found = files.find(
      place.path.starts_with('/') ? place.path : fmt::format("{}/{}/{}", alloc_id, place.root, place.path));
  const Result<std::string> content = found != files.end() ? Result<std::string>(found->second.content)
                                                           : not_found("no such file or directory");
  executor_.post([done = std::move(done), content] { done(content); });
}

void FakeFiles::remember(const std::string& alloc_id, const std::string& task, std::string text, Done done) {
  files[fmt::format("{}/{}/wallet", alloc_id, task)].content = std::move(text);
  executor_.post([done = std::move(done)] { done({}); });
}

std::string FakeFiles::recall(const std::string& alloc_id, const std::string& task) const {
  const auto found = files.find(fmt::format("{}/{}/wallet", alloc_id, task));
  return found != files.end() ? found->second.content : "";
}

void FakeFiles::release(const std::string&, Done done) {
  executor_.post([done = std::move(done)] { done({}); });
}

void FakeSecretsApi::handle(const Request& request, const std::shared_ptr<Responder>& responder) {
  if (request.target == sign_identities_path) {
    const std::string name = from_json<SignIdentitiesRequest>(request.body)->names.at(0);
    const bool is_shown = !name.starts_with("vault_");
    const WorkloadIdentity identity{.name = name,
                                    .change_mode = "signal",
                                    .change_signal = "SIGUSR2",
                                    .env = is_shown,
                                    .file = is_shown,
                                    .ttl = identity_ttl};
    return responder->send(json_response(
        to_json(SignIdentitiesReply{{{identity, fmt::format("{}-{}", name, ++signed_count)}}})));
  }
  const std::string path(split(request.target, '?')[0].substr(std::string_view("/v1/var/").size()));
  if (request.target.find(fmt::format("&index={}&", index_)) == std::string::npos)
    return answer(path, *responder);
  blocked_[responder] = path;
  responder->on_abandoned([this, weak = std::weak_ptr(responder)] { blocked_.erase(weak.lock()); });
}

void FakeSecretsApi::set(const std::string& path, const std::optional<StringMap>& items) {
  variables_.erase(path);
  if (items) variables_[path] = *items;
  ++index_;
  for (const auto& [responder, watched] : std::exchange(blocked_, {})) {
    answer(watched, *responder);
  }
}

void FakeSecretsApi::answer(const std::string& path, Responder& responder) {
  Response response{.status = 404, .headers = {{"X-Nomad-Index", std::to_string(index_)}}};
  if (variables_.contains(path)) {
    response.status = 200;
    response.body =
        fmt::format(R"({{"Namespace":"default","Path":"{}","Items":{}}})", path, to_json(variables_[path]));
  }
  responder.send(response);
}

template <class T>
Subscription FakeVault::reply(const std::function<Result<T>()>& work, Done<T> done) {
  return executor_.after(
      1ms, [done = std::move(done), outcome = fault ? Result<T>(*fault) : work()] { done(outcome); });
}

Result<Term> FakeVault::extend(const std::string& id, Duration ttl) {
  if (!issued.contains(id) || issued[id] + max_ttl <= executor_.wall_time())
    return Error{ErrorKind::forbidden, "permission denied"};
  ++renewals;
  return Term{LeaseKind::renewable, std::min(ttl, issued[id] + max_ttl - executor_.wall_time())};
}

Subscription FakeVault::log_in(const std::string&, const std::string&, const std::string&,
                               Done<VaultToken> done) {
  const auto work = [&]() -> Result<VaultToken> {
    if (login_fault) return *login_fault;
    const std::string token = fmt::format("token-{}", ++logins);
    issued[token] = executor_.wall_time();
    return VaultToken{token, token_term};
  };
  return reply<VaultToken>(work, std::move(done));
}

Subscription FakeVault::renew_token(const VaultCaller& caller, Done<Term> done) {
  return reply<Term>([&] { return extend(caller.token, token_term.ttl); }, std::move(done));
}

Subscription FakeVault::renew_lease(const VaultCaller&, const std::string& lease_id, Duration increment,
                                    Done<Term> done) {
  return reply<Term>([&] { return extend(lease_id, increment); }, std::move(done));
}

Subscription FakeVault::fetch(const VaultCaller& caller, const tmpl::Query& query, Done<VaultSecret> done) {
  const auto work = [&]() -> Result<VaultSecret> {
    if (!issued.contains(caller.token)) return Error{ErrorKind::forbidden, "permission denied"};
    if (stored.contains(query.path))
      return VaultSecret{{true, fmt::format(R"({{"data":{{"value":"{}"}}}})", stored[query.path])}};
    if (!leased.contains(query.path)) return VaultSecret();
    VaultSecret secret{{true, fmt::format(R"({{"data":{{"serial":"serial-{}"}}}})", ++serial)},
                       leased[query.path]};
    if (secret.term.kind == LeaseKind::renewable) secret.lease_id = fmt::format("lease-{}", serial);
    if (!secret.lease_id.empty()) issued[secret.lease_id] = executor_.wall_time();
    return secret;
  };
  return reply<VaultSecret>(work, std::move(done));
}

Supplied::Supplied() {
  task_files = &files;
  vault = &fake_vault;
  server.api = std::bind_front(&FakeSecretsApi::handle, &api);
}

Supplied::~Supplied() {
  crash();
  server.hang_up();
}

Template Supplied::make_template(std::string text, std::string destination, std::string change_mode) {
  return {.dest_path = std::move(destination),
          .embedded_tmpl = std::move(text),
          .change_mode = std::move(change_mode),
          .splay = 0s,
          .wait = WaitConfig{0s, 0s}};
}

Template Supplied::env_template(std::string text) {
  Template spec = make_template(std::move(text), "secrets/app.env");
  spec.envvars = true;
  return spec;
}

Task Supplied::with(std::vector<Template> templates) {
  Task spec = make_task();
  spec.templates = std::move(templates);
  return spec;
}

void Supplied::place(Task spec, const std::string& alloc_id) {
  if (!client) ASSERT_TRUE(boot());
  run();
  server.assign(make_alloc(alloc_id, "service", {std::move(spec)}));
  run();
}

void Supplied::restart_agent() {
  crash();
  ASSERT_TRUE(boot());
  run(5s);
}

std::string Supplied::file(const std::string& path) const {
  const auto found = files.files.find("a1/main/" + path);
  return found != files.files.end() ? found->second.content : "(none)";
}

std::string Supplied::messages() {
  std::string text;
  for (const TaskEvent& event : task().events) {
    text += event.display_message + "\n";
  }
  return text;
}

}  // namespace berth::client::testing
