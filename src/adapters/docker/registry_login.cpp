#include "docker/registry_login.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/base64.hpp"
#include "base/json.hpp"
#include "docker/host_files.hpp"
#include "docker/image_name.hpp"
#include "host/program.hpp"

namespace berth::docker {
namespace {

struct StoredLogin {
  std::string auth;  // "username:password" in base64.
  std::string username;
  std::string password;
  std::string email;
  std::string identity_token;
  std::string registry_token;
};
BOOST_DESCRIBE_STRUCT(StoredLogin, (), (auth, username, password, email, identity_token, registry_token))

struct LoginFile {
  std::map<std::string, StoredLogin> auths;
  StringMap cred_helpers;
  std::string creds_store;
};
BOOST_DESCRIBE_STRUCT(LoginFile, (), (auths, cred_helpers, creds_store))

struct HelperAnswer {
  std::string username;
  std::string secret;
};
BOOST_DESCRIBE_STRUCT(HelperAnswer, (), (username, secret))

// The name under which Docker's tools file a registry.
std::string server_address(std::string_view registry) {
  return registry == docker_hub ? "https://index.docker.io/v1/" : std::string(registry);
}

Result<std::optional<Login>> decode(const StoredLogin& stored, std::string_view registry) {
  Login login{stored.username,          stored.password,       stored.email,
              server_address(registry), stored.identity_token, stored.registry_token};
  if (!stored.auth.empty()) {
    const std::string pair = base64_decode(stored.auth).value_or("");
    const size_t colon = pair.find(':');
    if (colon == std::string::npos)
      return invalid("the auth of {} is not USER:PASSWORD in base64", quote(registry));
    login.username = pair.substr(0, colon);
    login.password = pair.substr(colon + 1);
  }
  // `docker login` leaves an empty entry for what it gave to a helper.
  if (login.username.empty() && login.identity_token.empty() && login.registry_token.empty())
    return std::nullopt;
  return login;
}

class LoginSearch {
 public:
  using Done = std::function<void(Result<std::optional<Login>>)>;

  LoginSearch(Executor& executor, Poller& poller, std::string registry, Done done)
      : executor_(executor), poller_(poller), registry_(std::move(registry)), done_(std::move(done)) {}

  void start(const LoginSources& sources) {
    if (!sources.helper.empty()) helpers_.push_back(sources.helper);
    if (sources.config_file.empty()) return executor_.post(lifetime_.guard([this] { ask_next_helper(); }));
    const auto look = [path = sources.config_file, registry = registry_]() -> Result<FileLogin> {
      const Result<std::string> text = read_small_file(path);
      if (!text) return text.error();
      Result<FileLogin> found = login_in_file(*text, registry);
      if (!found) return found.error().within(quote(path));
      return found;
    };
    compute(executor_, look, lifetime_.guard([this](Result<FileLogin> found) {
      if (!found) return finish(found.error());
      if (found->login) return finish(found->login);
      if (!found->helper.empty()) helpers_.push_back(found->helper);
      ask_next_helper();
    }));
  }

 private:
  void ask_next_helper() {
    if (helpers_.empty()) return finish(std::nullopt);
    const std::string name = "docker-credential-" + helpers_.back();
    helpers_.pop_back();
    if (name.find('/') != std::string::npos)
      return finish(invalid("the helper {} is a path, not a name", quote(name)));
    host::Program program{
        .argv = {name, "get"}, .env = host::agent_environment(), .input = server_address(registry_)};
    asking_ =
        host::run_program(executor_, poller_, std::move(program), [this, name](Result<host::ProgramEnd> end) {
          if (!end) return finish(end.error());
          // The protocol's words for an unknown registry.
          if (end->output.starts_with("credentials not found")) return ask_next_helper();
          if (!end->succeeded()) return finish(failure("{} ended with {}", name, end->problem()));
          Result<std::optional<Login>> login = login_from_helper(end->output, registry_);
          if (!login) return finish(login.error().within(name));
          *login ? finish(std::move(login)) : ask_next_helper();
        });
  }

  void finish(Result<std::optional<Login>> login) { std::exchange(done_, nullptr)(std::move(login)); }

  Executor& executor_;
  Poller& poller_;
  std::string registry_;
  Done done_;
  std::vector<std::string> helpers_;  // The last is asked first.
  Subscription asking_;
  Lifetime lifetime_;
};

}  // namespace

Result<FileLogin> login_in_file(std::string_view json, std::string_view registry) {
  const Result<LoginFile> file = from_json<LoginFile>(json);
  if (!file) return invalid("it is not JSON as `docker login` writes it");
  FileLogin found{.helper = file->creds_store};
  for (const auto& [address, helper] : file->cred_helpers) {
    if (registry_host(address) == registry) found.helper = helper;
  }
  for (const auto& [address, stored] : file->auths) {
    if (registry_host(address) != registry || (found.login && address != registry)) continue;
    Result<std::optional<Login>> login = decode(stored, registry);
    if (!login) return login.error();
    if (*login) found.login = *std::move(login);
  }
  return found;
}

Result<std::optional<Login>> login_from_helper(std::string_view output, std::string_view registry) {
  const Result<HelperAnswer> answer = from_json<HelperAnswer>(output);
  if (!answer) return invalid("its answer is not JSON with Username and Secret");
  if (answer->secret.empty()) return std::nullopt;
  if (answer->username == "<token>")
    return Login{.server_address = server_address(registry), .identity_token = answer->secret};
  return Login{
      .username = answer->username, .password = answer->secret, .server_address = server_address(registry)};
}

std::string login_header(const Login& login) {
  StringMap fields = {{"username", login.username},
                      {"password", login.password},
                      {"email", login.email},
                      {"serveraddress", login.server_address},
                      {"identitytoken", login.identity_token},
                      {"registrytoken", login.registry_token}};
  std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
  // Engines read the alphabet for URLs, and take the other for no login at all.
  std::string encoded = base64_encode(to_json(fields));
  std::ranges::replace(encoded, '+', '-');
  std::ranges::replace(encoded, '/', '_');
  return encoded;
}

Subscription find_login(Executor& executor, Poller& poller, const LoginSources& sources, std::string registry,
                        std::function<void(Result<std::optional<Login>>)> done) {
  const auto search = std::make_shared<LoginSearch>(executor, poller, std::move(registry), std::move(done));
  search->start(sources);
  return Subscription([search] {});
}

}  // namespace berth::docker
