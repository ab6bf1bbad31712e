#include "model/tokenizer.h"

#include <algorithm>
#include <cstdlib>

#include "support/error.h"
#include "support/installation.h"
#include "support/text.h"
#include "support/unicode.h"

namespace harrow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tokens, ids, types, starts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tokenizer::Facts, padding, length, pads_left, special)

namespace {

std::vector<std::string> in_utf8(std::span<const std::u32string> texts) {
  std::vector<std::string> all(texts.size());
  std::ranges::transform(texts, all.begin(), utf8_of);
  return all;
}

}  // namespace

Tokenizer::Tokenizer(const std::string& description, std::string file) : file_(std::move(file)) {
  auto [ours, theirs] = socket_pair();
  process_.emplace(std::vector<std::string>{python_program(), "-P", "-m", "harrow_analysis.tokens"},
                   std::vector<std::string>{python_path_entry(), "TOKENIZERS_PARALLELISM=false"},
                   theirs.number());
  theirs = Descriptor();
  std::FILE* stream = ::fdopen(ours.number(), "r");
  if (stream == nullptr) throw std::bad_alloc();
  ours.release();
  replies_.reset(stream, std::fclose);
  facts_ = ask({{"load", description}});
}

std::vector<std::int64_t> Tokenizer::special_among(std::vector<std::int64_t> ids) const {
  std::erase_if(ids, [&](std::int64_t id) { return !std::ranges::binary_search(facts_.special, id); });
  return ids;
}

nlohmann::json Tokenizer::ask(const nlohmann::json& request) const {
  nlohmann::json reply;
  {
    const std::scoped_lock lock(mutex_);
    char* line = nullptr;
    size_t room = 0;
    if (send_all(::fileno(replies_.get()), json_line(request) + '\n') &&
        ::getline(&line, &room, replies_.get()) > 0)
      reply = parse_json_or_null(line);
    std::free(line);  // NOLINT(cppcoreguidelines-no-malloc): getline() has allocated it
  }
  if (!reply.is_object() || reply.value("is_missing", false)) {
    throw MachineError(
        fmt::format("{}: the tokenizer's process {}. It runs in {}, which HARROW_PYTHON can change, and "
                    "needs: {} -m pip install "
                    "tokenizers",
                    file_, reply.is_object() ? "lacks its library" : "has ended", python_program(),
                    shell_word(python_program())));
  }
  if (reply.contains("fault"))
    reject(file_, "{} ({})",
           request.contains("load") ? "this is no tokenizer.json; a tokenizer's save_pretrained() writes one"
                                    : "it cannot tokenize a text",
           reply["fault"].get<std::string>());
  return std::move(reply["result"]);
}

std::vector<Tokens> Tokenizer::encode(std::span<const std::u32string> texts, std::int64_t most) const {
  return ask({{"call", "encode"}, {"texts", in_utf8(texts)}, {"most", most}});
}

std::vector<std::vector<std::int64_t>> Tokenizer::pieces(std::span<const std::u32string> parts) const {
  return ask({{"call", "pieces"}, {"texts", in_utf8(parts)}});
}

}  // namespace harrow
