#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "tmpl/data.hpp"
#include "tmpl/evaluator.hpp"
#include "tmpl/json.hpp"
#include "tmpl/print.hpp"

namespace berth::tmpl {
namespace {

// Walks the bodies of templates and writes their output.
class Renderer {
 public:
  Renderer(const Program& program, Session& session)
      : program_(program), heap_(session.heap), evaluator_(session) {
    evaluator_.move_to(program.source);
    session.run_template = [this](std::string_view name, const Value& dot) {
      // The frames of a function call come on top of the template's own.
      const Evaluator::Level level(evaluator_);
      const auto found = program_.templates.find(name);
      if (found == program_.templates.end()) fail("executeTemplate: no template of that name is defined");
      Buffer out(heap_);
      run(found->second, dot, out);
      return out.finish();
    };
  }

  void run(const Body& body, const Value& dot, Buffer& out) {
    heap_.spend(2);
    Evaluator::Variables outer = std::exchange(evaluator_.variables(), {{root_variable, dot}});
    callers_variables_ += outer.size();
    if (callers_variables_ > max_syntax_nodes)
      fail(fmt::format("the template has more than the limit of {} variables at once", max_syntax_nodes));
    walk(body, dot, out);
    callers_variables_ -= outer.size();
    evaluator_.variables() = std::move(outer);
  }

  std::string_view place() const { return evaluator_.place(); }

 private:
  enum class Flow { onward, break_, continue_ };

  Flow walk(const Body& body, const Value& dot, Buffer& out) {
    const Evaluator::Level level(evaluator_);
    const size_t outer_variables = evaluator_.variables().size();
    Flow flow = Flow::onward;
    for (auto node = body.begin(); node != body.end() && flow == Flow::onward; ++node) {
      flow = walk(*node, dot, out);
      if (out.text().size() > max_output_bytes) fail_for_size();
    }
    evaluator_.variables().resize(outer_variables);
    return flow;
  }

  Flow walk(const Node& node, const Value& dot, Buffer& out) {
    evaluator_.move_to(node.text);
    heap_.spend(1);
    switch (node.form) {
      case Node::Form::text:
        out.add(node.text);
        return Flow::onward;
      case Node::Form::action:
        act(node.pipeline, dot, out);
        return Flow::onward;
      case Node::Form::call:
        run(definition_of(node.name), evaluator_.evaluate(node.pipeline, dot), out);
        return Flow::onward;
      case Node::Form::break_:
        return Flow::break_;
      case Node::Form::continue_:
        return Flow::continue_;
      default:
        const size_t outer_variables = evaluator_.variables().size();
        const Flow flow =
            node.form == Node::Form::range ? walk_range(node, dot, out) : walk_branches(node, dot, out);
        evaluator_.variables().resize(outer_variables);
        return flow;
    }
  }

  void act(const Pipeline& pipeline, const Value& dot, Buffer& out) {
    const Value value = evaluator_.evaluate(pipeline, dot);
    if (pipeline.variables.empty()) print_action(out, value);
  }

  Flow walk_branches(const Node& node, const Value& dot, Buffer& out) {
    for (const Branch& branch : node.branches) {
      if (branch.pipeline.commands.empty()) return walk(branch.body, dot, out);
      const Value value = evaluator_.evaluate(branch.pipeline, dot);
      if (value.is_true()) return walk(branch.body, node.form == Node::Form::with ? value : dot, out);
    }
    return Flow::onward;
  }

  // The indexes and elements of whatever `range` accepts.
  class Cursor {
   public:
    Cursor(Heap& heap, const Value& range, size_t variables) : range_(range) {
      if (range.is_whole() && variables > 1) fail("a range over a number has only one variable");
      if (range.kind() == Kind::map) {
        // The body may change the map.
        heap.spend(range.size());
        heap.allocate(sizeof(members_[0]), range.size());
        members_.assign(range.members().begin(), range.members().end());
      } else if (!range.is_whole() && !range.is_none() && range.kind() != Kind::list &&
                 range.kind() != Kind::channel) {
        fail(fmt::format("cannot range over a value of type {}", range.type().name));
      }
    }

    bool advance() {
      const size_t at = count_++;
      index = Value::integer(static_cast<int64_t>(at));
      if (range_.kind() == Kind::channel && range_.channel().next < range_.channel().stop) {
        element = Value::integer(range_.channel().next++, types::int64);
      } else if (range_.kind() == Kind::list && at < range_.size()) {
        element = range_.items()[at];
      } else if (at < members_.size()) {
        std::tie(index, element) = members_[at];
      } else if (range_.is_whole() && range_.as_float() > static_cast<double>(at)) {
        element = index.as_type(range_.type());
      } else {
        return false;
      }
      if (element.is_none()) element = Value::zero(types::any);
      return true;
    }

    Value index;
    Value element;

   private:
    Value range_;
    std::vector<std::pair<Value, Value>> members_;
    size_t count_ = 0;
  };

  Flow walk_range(const Node& node, const Value& dot, Buffer& out) {
    const Branch& loop = node.branches.front();
    const std::vector<uint32_t>& variables = loop.pipeline.variables;
    Cursor cursor(heap_, evaluator_.evaluate(loop.pipeline, dot), variables.size());
    if (!cursor.advance()) {
      // In Go, a `break` in the else of a range ends that range, not the one around it.
      const Flow flow = node.branches.size() > 1 ? walk(node.branches.back().body, dot, out) : Flow::onward;
      return flow == Flow::break_ ? Flow::onward : flow;
    }
    do {
      heap_.spend(1);
      if (variables.size() > 1) evaluator_.variable(variables.front()) = cursor.index;
      if (!variables.empty()) evaluator_.variable(variables.back()) = cursor.element;
    } while (walk(loop.body, cursor.element, out) != Flow::break_ && cursor.advance());
    return Flow::onward;
  }

  [[gnu::noinline]] const Body& definition_of(std::string_view name) const {
    heap_.spend_on_text(name.size());
    const auto found = program_.templates.find(name);
    if (found == program_.templates.end()) fail(fmt::format("the template {} is not defined", quote(name)));
    return found->second;
  }

  [[noreturn, gnu::noinline]] static void fail_for_size() {
    fail(fmt::format("the output is larger than the limit of {} MiB", max_output_bytes >> 20));
  }

  const Program& program_;
  size_t callers_variables_ = 0;
  Heap& heap_;
  Evaluator evaluator_;
};

// Without `json` there is no dot.
Rendering render_with(const Program& program, const Inputs& inputs, std::optional<std::string_view> json) {
  Session session(inputs);
  Renderer renderer(program, session);
  Rendering rendering;
  try {
    Buffer out(session.heap);
    const std::optional<Value> dot =
        json ? decode_json(session.heap, *json, JsonNumbers::as_fields) : Value();
    if (!dot) fail("the data is not JSON");
    renderer.run(program.templates.at(""), *dot, out);
    rendering.text = out.take();
  } catch (const Failure& failure) {
    rendering.fault = program.fault_at(renderer.place(), failure);
  }
  if (std::ranges::any_of(session.lookups, &Lookup::missing)) rendering = {};
  rendering.lookups = std::move(session.lookups);
  return rendering;
}

}  // namespace

Rendering render(const Program& program, const Inputs& inputs) {
  return render_with(program, inputs, std::nullopt);
}

Rendering render_data(const Program& program, std::string_view json, Timestamp now) {
  // A long list earns the steps and the memory that it takes to read it.
  constexpr uint64_t allowance_per_byte = 64;
  const uint64_t allowance = allowance_per_byte * json.size();
  Rendering rendering = render_with(
      program, {.now = now, .steps = max_steps + allowance, .memory_bytes = max_memory_bytes + allowance},
      json);
  if (!rendering.lookups.empty())
    rendering.fault =
        Fault{1, 1, fmt::format("only a job's template can look up {}", rendering.lookups.front().label)};
  return rendering;
}

}  // namespace berth::tmpl
