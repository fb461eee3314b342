package dev.fewbits.checkpoints.internal.containers;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds and reads the shards of a checkpoint folder. */
public final class CheckpointFolder {
    public static final String SUFFIX = ".safetensors";
    public static final String SINGLE_FILE = "model" + SUFFIX;
    public static final String INDEX_SUFFIX = SUFFIX + ".index.json";

    private static final Pattern NUMBERED = Pattern.compile(".*-\\d+-of-(\\d{1,9})\\.safetensors");

    private CheckpointFolder() {}

    public static void read(Path folder, Arena arena, Contents into) {
        List<String> names = InputFiles.list(folder);
        List<String> indexes =
                names.stream().filter(name -> name.endsWith(INDEX_SUFFIX)).toList();
        String usual = "model" + INDEX_SUFFIX;
        if (indexes.size() > 1 && !indexes.contains(usual)) {
            throw new BadInputException(folder + " has several indexes, " + indexes + ": name the one that you mean");
        }
        if (!indexes.isEmpty()) {
            Path index = folder.resolve(indexes.contains(usual) ? usual : indexes.getFirst());
            Map<String, String> shards = readIndex(index, arena);
            // An index that was copied from the original model lists shards that a single file has replaced.
            if (!names.contains(SINGLE_FILE)
                    || new HashSet<>(shards.values()).stream().anyMatch(names::contains)) {
                readShards(index, shards, arena, into);
                noteUnlisted(names, Set.copyOf(shards.values()), into);
                return;
            }
            into.notes().add("ignored " + index + ", none of whose shards exists");
        }
        for (String name : unindexedShards(folder, names, into)) {
            readShard(folder.resolve(name), arena, into);
        }
    }

    private static void noteUnlisted(List<String> names, Set<String> listed, Contents into) {
        List<String> unlisted = names.stream()
                .filter(name -> name.endsWith(SUFFIX) && !name.startsWith(".") && !listed.contains(name))
                .toList();
        if (!unlisted.isEmpty()) {
            into.notes().add("did not read what the index does not list: " + String.join(", ", unlisted));
        }
    }

    public static void readIndexed(Path index, Arena arena, Contents into) {
        readShards(index, readIndex(index, arena), arena, into);
    }

    private static List<String> unindexedShards(Path folder, List<String> names, Contents into) {
        // macOS leaves a "._" file beside each real one on foreign disks.
        List<String> shards = names.stream()
                .filter(name -> name.endsWith(SUFFIX) && !name.startsWith("."))
                .toList();
        if (shards.isEmpty()) {
            Optional<String> pickle = names.stream()
                    .filter(name -> name.matches(".*\\.(bin|pt|pth)"))
                    .findFirst();
            throw new BadInputException(folder + " has no safetensors file: "
                    + pickle.map(
                                    name -> name
                                            + " may be a pickle, which fewbits never runs. Name that file to see how to export it")
                            .orElse("name the folder that holds the weights, or one file"));
        }
        if (shards.contains(SINGLE_FILE) && shards.size() > 1) {
            into.notes()
                    .add("read only " + SINGLE_FILE + " of the " + shards.size() + " safetensors files in " + folder);
            return List.of(SINGLE_FILE);
        }
        Matcher numbered = NUMBERED.matcher(shards.getFirst());
        if (numbered.matches()
                && Integer.parseInt(numbered.group(1))
                        > shards.size() + (shards.getFirst().contains("-00000-") ? -1 : 0)) {
            into.missing()
                    .put(
                            shards.getFirst(),
                            "by its name it has " + Integer.parseInt(numbered.group(1)) + " shards, but "
                                    + shards.size() + " are there");
        }
        return shards;
    }

    private static void readShards(Path index, Map<String, String> shardOfTensor, Arena arena, Contents into) {
        Set<String> absent = new HashSet<>();
        for (String shard : new TreeSet<>(shardOfTensor.values())) {
            Path file = resolveInside(index, shard);
            if (Files.exists(file)) {
                readShard(file, arena, into);
            } else {
                absent.add(shard);
            }
        }
        shardOfTensor.forEach((tensor, shard) -> {
            if (!into.tensors().containsKey(tensor)) {
                into.missing()
                        .put(
                                tensor,
                                "the index puts the tensor '" + tensor + "' in " + shard
                                        + (absent.contains(shard)
                                                ? ", which does not exist"
                                                : ", which does not hold it"));
            }
        });
    }

    private static void readShard(Path file, Arena arena, Contents into) {
        SafetensorsReader.read(InputFiles.map(file, arena), file.toString(), into);
    }

    /** Links are followed, because the Hugging Face cache is made of them. */
    private static Path resolveInside(Path index, String shard) {
        boolean escapes = shard.isEmpty()
                || shard.startsWith("/")
                || shard.contains("\\")
                || shard.contains(":")
                || shard.contains("\0")
                || List.of(shard.split("/", -1)).contains("..");
        if (escapes) {
            throw new BadInputException(index + " names the shard '" + shard
                    + "', which is no file inside its folder: mend the index, and distrust its source");
        }
        return index.resolveSibling(shard);
    }

    public static Map<String, String> readIndex(Path index, Arena arena) {
        MemorySegment text = InputFiles.map(index, arena);
        try {
            Limits.require(text.byteSize(), Limits.HEADER_BYTES, "bytes");
            return JsonInput.parse(JsonInput.STRICT, text, CheckpointFolder::readWeightMap);
        } catch (BadInputException e) {
            throw new BadInputException(
                    "cannot read the index " + index + ": " + e.getMessage() + ". Mend it or download it again", e);
        }
    }

    private static Map<String, String> readWeightMap(JsonParser parser) throws IOException {
        Map<String, String> shardOfTensor = new LinkedHashMap<>();
        Map<String, String> shards = new HashMap<>();
        for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
            if (parser.nextToken() != JsonToken.START_OBJECT || !field.equals("weight_map")) {
                parser.skipChildren();
                continue;
            }
            for (String tensor = parser.nextFieldName(); tensor != null; tensor = parser.nextFieldName()) {
                JsonInput.expect(
                        parser.nextToken(), JsonToken.VALUE_STRING, "it gives no file name for '" + tensor + "'");
                shardOfTensor.put(tensor, shards.computeIfAbsent(parser.getText(), name -> name));
                Limits.require(shardOfTensor.size(), Limits.TENSORS, "tensors");
            }
        }
        if (shardOfTensor.isEmpty()) {
            throw new BadInputException("it has no weight_map that lists a tensor");
        }
        return shardOfTensor;
    }
}
