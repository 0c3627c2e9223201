#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "client/task_files.hpp"
#include "client/vault_service.hpp"
#include "fakes.hpp"

namespace berth::client::testing {

class FakeFiles final : public TaskFiles {
 public:
  explicit FakeFiles(Executor& executor) : executor_(executor) {}

  void put(const std::string& alloc_id, std::vector<TaskFile> batch, Done done) override;
  void read(const std::string& alloc_id, FilePlace place, Read done) override;
  void remember(const std::string& alloc_id, const std::string& task, std::string text, Done done) override;
  std::string recall(const std::string& alloc_id, const std::string& task) const override;
  void release(const std::string& alloc_id, Done done) override;
  std::vector<std::string> holders() const override { return {}; }

  std::map<std::string, TaskFile> files;  // By ALLOCATION/PATH, or by an absolute path.
  std::vector<std::vector<std::string>> batches;
  std::optional<Error> write_fault;

 private:
  Executor& executor_;
};

// Variables with blocking queries, and identities whose tokens are NAME-1, NAME-2 and so on.
class FakeSecretsApi {
 public:
  void handle(const Request& request, const std::shared_ptr<Responder>& responder);
  void set(const std::string& path, const std::optional<StringMap>& items);
  size_t blocked() const { return blocked_.size(); }

  Duration identity_ttl{};
  int signed_count = 0;

 private:
  void answer(const std::string& path, Responder& responder);

  uint64_t index_ = 1;
  std::map<std::string, StringMap> variables_;
  std::map<std::shared_ptr<Responder>, std::string> blocked_;
};

// Tokens are token-1, token-2 and so on. A path in `leased` gives another `serial` each time.
class FakeVault final : public VaultService {
 public:
  explicit FakeVault(Executor& executor) : executor_(executor) {}

  const std::string& default_namespace() const override { return namespace_; }
  Subscription log_in(const std::string& in_namespace, const std::string& role, const std::string& jwt,
                      Done<VaultToken> done) override;
  Subscription renew_token(const VaultCaller& caller, Done<Term> done) override;
  Subscription renew_lease(const VaultCaller& caller, const std::string& lease_id, Duration increment,
                           Done<Term> done) override;
  Subscription fetch(const VaultCaller& caller, const tmpl::Query& query, Done<VaultSecret> done) override;

  std::string namespace_;
  std::optional<Error> fault;
  std::optional<Error> login_fault;
  Term token_term{LeaseKind::renewable, 1h};
  Duration max_ttl = 10000h;                // Of tokens and leases.
  std::map<std::string, Timestamp> issued;  // Tokens and leases. Erasing one revokes it.
  std::map<std::string, std::string> stored;
  std::map<std::string, Term> leased;
  int logins = 0;
  int renewals = 0;
  int serial = 0;

 private:
  template <class T>
  Subscription reply(const std::function<Result<T>()>& work, Done<T> done);
  Result<Term> extend(const std::string& id, Duration ttl);

  Executor& executor_;
};

class Supplied : public ::testing::Test, protected World {
 protected:
  Supplied();
  ~Supplied() override;

  // No wait and no splay.
  static Template make_template(std::string text, std::string destination = "local/out",
                                std::string change_mode = "restart");
  static Template env_template(std::string text);
  static Task with(std::vector<Template> templates);

  void place(Task spec, const std::string& alloc_id = "a1");
  void set(const std::string& value) { api.set("app", StringMap{{"key", value}}); }
  void restart_agent();

  std::string file(const std::string& path = "local/out") const;
  const StringMap& env() { return host.process("main").launch.env; }
  size_t starts() const { return host.starts().size(); }
  std::string messages();

  static constexpr const char* value_of_key = R"({{ with nomadVar "app" }}{{ .key }}{{ end }})";

  FakeFiles files{executor};
  FakeSecretsApi api;
  FakeVault fake_vault{executor};
};

}  // namespace berth::client::testing
