#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "docker/image_request.hpp"
#include "docker/options.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/poller.hpp"

// Logins that the operator provides. No error here quotes a file or a helper's output: both hold secrets.
namespace berth::docker {

// What a file that `docker login` wrote has for one registry.
struct FileLogin {
  std::optional<Login> login;
  std::string helper;  // To ask if there is no login.
};

// `registry` is as in ImageName.
Result<FileLogin> login_in_file(std::string_view json, std::string_view registry);

Result<std::optional<Login>> login_from_helper(std::string_view output, std::string_view registry);

// The value of X-Registry-Auth.
std::string login_header(const Login& login);

// Tries the file, the helper that it names, and then the options' helper. `done` runs once, later, with
// nothing if none of them knows the registry.
Subscription find_login(Executor& executor, Poller& poller, const LoginSources& sources, std::string registry,
                        std::function<void(Result<std::optional<Login>>)> done);

}  // namespace berth::docker
