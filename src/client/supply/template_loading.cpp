#include "client/supply/template_loading.hpp"

#include <memory>
#include <utility>

#include "client/supply/supply.hpp"
#include "client/supply/timing.hpp"
#include "client/task_files.hpp"
#include "client/task_sockets.hpp"
#include "client/task_variables.hpp"
#include "tmpl/env_file.hpp"

namespace berth::client {
namespace {

// The first part of a path is a directory that its links may not leave.
FilePlace confined_place(const std::string& path) {
  const size_t slash = path.find('/');
  return {path.substr(0, slash), slash == std::string::npos ? "." : path.substr(slash + 1)};
}

// A task may do as it likes with its files, but the variables for its driver's config must be ours.
std::optional<Output> output_in(const Template& spec, const RenderedFile& file,
                                const Result<std::string>& content, uint64_t seed) {
  const std::string found = content ? digest_of(*content, seed) : "";
  const std::string& last_written = file.written || found == file.digest ? file.digest : file.previous;
  if (last_written.empty()) return std::nullopt;
  if (!*spec.envvars) return Output{last_written};
  if (found != last_written) return std::nullopt;
  const Result<StringMap> variables = tmpl::parse_env_file(*content);
  return variables ? std::optional(Output{found, *variables}) : std::nullopt;
}

class TemplateLoading {
 public:
  TemplateLoading(const SupplyContext& context, std::function<void(std::vector<TemplateState>)> done)
      : context_(context), variables_(context.variables({})), done_(std::move(done)) {
    templates_.resize(context.task.templates.size());
    for (size_t index = 0; index < templates_.size(); ++index) {
      begin(templates_[index], context.task.templates[index]);
    }
    context_.executor().post(lifetime_.guard([this] { step_done(); }));
  }

 private:
  Result<std::string> place(const std::string& written) const {
    return place_in_allocation(context_.around, *context_.alloc, context_.task, variables_, written);
  }

  static void give_up(TemplateState& state, Error why) {
    state.fault = std::move(why);
    state.path.clear();
  }

  void begin(TemplateState& state, const Template& spec) {
    state.spec = &spec;
    state.wait = wait_of(spec, context_.around.settings.templates);
    const Result<std::string> path = place(*spec.dest_path);
    if (!path) return give_up(state, path.error().within("destination"));
    if (*path == fmt::format("{}/secrets/{}", context_.task.name, task_socket_name))
      return give_up(state, invalid("its destination is the socket of the task API"));
    state.path = *path;
    take_up_output(state);
    if (spec.embedded_tmpl->empty()) read_source(state);
  }

  void take_up_output(TemplateState& state) {
    const auto& files = context_.record().files;
    const auto before = files.find(*state.spec->dest_path);
    if (before == files.end()) return;
    read(confined_place(state.path),
         [this, &state, file = before->second](const Result<std::string>& content) {
           state.output = output_in(*state.spec, file, content, context_.record().seed);
         });
  }

  Result<FilePlace> place_of_source(const std::string& written) const {
    const Result<std::string> inside = place(written);
    const std::string resolved = substitute(written, variables_);
    const std::string root = context_.around.dependencies.directories.root_of(context_.alloc->id);
    // What begins with one of the task's directories was not meant as the node's.
    const bool is_of_node =
        resolved.starts_with('/') && !resolved.starts_with(root + "/") && !written.starts_with("${NOMAD_");
    if (is_of_node && !context_.around.settings.templates.file_sandbox) return FilePlace{"", resolved};
    if (is_of_node) {
      return invalid(
          "it is outside the allocation's directory, and this node has not set "
          "template.disable_file_sandbox");
    }
    if (!inside) return inside.error();
    return confined_place(*inside);
  }

  void read_source(TemplateState& state) {
    const std::string subject = "source " + quote(*state.spec->source_path);
    const Result<FilePlace> source = place_of_source(*state.spec->source_path);
    if (!source) return give_up(state, source.error().within(subject));
    const auto take = [&state, subject](Result<std::string> content) {
      if (!content) {
        const Error& why = content.error();
        return give_up(state,
                       (why.kind == ErrorKind::internal ? why : invalid("{}", why.message)).within(subject));
      }
      state.source = *std::move(content);
    };
    source->root + "/" + source->path == state.path ? read_overwritten(state.path, take)
                                                    : read(*source, take);
  }

  // A source that is its own destination is copied before the first render, and read from there ever after.
  void read_overwritten(const std::string& path, const TaskFiles::Read& take) {
    const size_t name = path.rfind('/') + 1;
    const std::string copy = fmt::format("{}.{}.source", path.substr(0, name), path.substr(name));
    const auto keep = [this, copy, take](Result<std::string> content) {
      if (!content) return take(content);
      ++steps_left_;
      context_.files().put(context_.alloc->id, {{.path = copy, .content = *content}},
                           lifetime_.guard([this, take, content](const Status& kept) {
                             take(kept ? content : kept.error());
                             step_done();
                           }));
    };
    read(confined_place(copy), [this, path, take, keep](Result<std::string> copied) {
      if (copied || copied.error().kind != ErrorKind::not_found) return take(std::move(copied));
      read(confined_place(path), keep);
    });
  }

  void read(FilePlace place, TaskFiles::Read take) {
    ++steps_left_;
    context_.files().read(context_.alloc->id, std::move(place),
                          lifetime_.guard([this, take = std::move(take)](Result<std::string> content) {
                            take(std::move(content));
                            step_done();
                          }));
  }

  void step_done() {
    if (--steps_left_ == 0) std::exchange(done_, nullptr)(std::move(templates_));
  }

  const SupplyContext& context_;
  Variables variables_;
  std::function<void(std::vector<TemplateState>)> done_;
  std::vector<TemplateState> templates_;
  int steps_left_ = 1;
  Lifetime lifetime_;
};

}  // namespace

Subscription load_templates(const SupplyContext& context,
                            std::function<void(std::vector<TemplateState>)> done) {
  auto loading = std::make_shared<TemplateLoading>(context, std::move(done));
  return Subscription([loading]() mutable { loading.reset(); });
}

}  // namespace berth::client
