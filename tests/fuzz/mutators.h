#pragma once

#include <random>
#include <string>

// Changed bytes mostly make a file that no parser accepts. These keep the syntax, so that the
// change reaches the code behind the parser.
namespace tilesim::fuzz {

using Random = std::minstd_rand;

// Replaces a number with an awkward one, or a word with another word of the text.
void mutate_text(std::string& text, Random& random);

// Changes, repeats or removes one field of an ONNX model.
void mutate_model(std::string& bytes, Random& random);

// Changes a cell of an SQLite database, or removes its row. The file stays well-formed, and is
// known to have been edited, so that no checksum stands in the way.
void mutate_database(std::string& bytes, Random& random);

}  // namespace tilesim::fuzz
