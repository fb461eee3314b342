package dev.fewbits.checkpoints.internal.hub;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.backend.UnavailableException;
import dev.fewbits.checkpoints.internal.containers.CheckpointFolder;
import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.JsonInput;
import dev.fewbits.checkpoints.internal.containers.Limits;
import dev.fewbits.checkpoints.internal.outputs.SideFiles;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.internal.files.InputFiles;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Brings a model's safetensors weights and the files that describe them from a hub into the local cache. */
public final class Hub {
    private static final String INDEX = "model" + CheckpointFolder.INDEX_SUFFIX;

    private static final Pattern COPY_OF_WEIGHTS = Pattern.compile(
            "(model|(diffusion_)?pytorch_model|consolidated)(\\.\\w+)?(-\\d+-of-\\d+)?(\\.\\w+)?\\.safetensors");

    private record Listing(String commit, List<String> files) {}

    private final HubModel model;
    private final HubSettings settings;
    private final HubCache cache;
    private final DownloadListener progress;
    private final List<String> notes;
    private final List<String> notDownloaded;
    private int fetched;

    public Hub(HubModel model, HubSettings settings, DownloadListener progress, Contents into) {
        this.model = model;
        this.settings = settings;
        this.progress = progress;
        notes = into.notes();
        notDownloaded = into.notDownloaded();
        cache = new HubCache(settings.cache(), model);
    }

    /** The local folder or file that stands for the model. */
    public Path fetch() {
        Optional<Path> cached = cache.commitOf(model.revision())
                .map(commit -> cache.snapshot(commit).resolve(model.path()))
                .filter(Hub::holdsWeights);
        if (settings.offline().isPresent()) {
            return cached.orElseThrow(() -> new UnavailableException(model + " is not in the cache " + settings.cache()
                    + ", and " + settings.offline().orElseThrow()
                    + " forbids downloading it: unset that, or set HF_HOME to a cache that has it"));
        }
        HubClient client = new HubClient(settings, model);
        Listing listing;
        try {
            listing = client.retrying(cached.isPresent() ? 1 : HubClient.ATTEMPTS, () -> 0, () -> list(client));
        } catch (UnavailableException e) {
            notes.add("the hub cannot be reached, so " + model + " is taken from the cache");
            return cached.orElseThrow(() -> e);
        } catch (HubClient.Denied e) {
            return inPlaceOf(e, cached);
        }
        try {
            download(client, listing);
        } catch (HubClient.Denied e) {
            return inPlaceOf(e, cached);
        }
        // Last, so that a broken download leaves the revision at the commit that is whole.
        cache.remember(model.revision(), listing.commit);
        if (fetched > 0) {
            notes.add("fetched " + fetched + (fetched == 1 ? " file of " : " files of ") + model + " into "
                    + cache.folder());
        }
        return cache.snapshot(listing.commit).resolve(model.path());
    }

    /** A model that was once downloaded stays usable when its token expires or it is made private. */
    private Path inPlaceOf(HubClient.Denied refusal, Optional<Path> cached) {
        notes.add("the hub answers HTTP " + refusal.status + ", so " + model + " is taken from the cache");
        return cached.orElseThrow(() -> refusal);
    }

    private static boolean holdsWeights(Path local) {
        return Files.isRegularFile(local)
                || (Files.isDirectory(local)
                        && InputFiles.list(local).stream().anyMatch(name -> name.endsWith(CheckpointFolder.SUFFIX)));
    }

    private Listing list(HubClient client) throws IOException {
        byte[] text;
        try (InputStream body = client.get(model.listingAddress(), Map.of()).getInputStream()) {
            text = body.readNBytes(Limits.CONFIG_BYTES);
        }
        JsonNode answer;
        try {
            answer = JsonInput.parseTree(MemorySegment.ofArray(text));
        } catch (BadInputException e) {
            throw new IOException("its answer is no list of files", e);
        }
        String commit = answer.path("sha").asText();
        List<String> files = answer.path("siblings").findValuesAsText("rfilename");
        if (!HubModel.isCommit(commit)) {
            throw new IOException("its answer names no commit");
        }
        for (String file : files) {
            if (!HubModel.staysInside(file)) {
                throw new BadInputException("the hub lists '" + file + "' for " + model
                        + ", which is no file inside the model's folder: distrust the hub, and check HF_ENDPOINT");
            }
        }
        return new Listing(commit, files);
    }

    private void download(HubClient client, Listing listing) {
        boolean isFile = listing.files.contains(model.path());
        String folder = isFile
                ? model.path().substring(0, model.path().lastIndexOf('/') + 1)
                : model.path().isEmpty() ? "" : model.path() + "/";
        List<String> names = listing.files.stream()
                .filter(file -> file.startsWith(folder))
                .map(file -> file.substring(folder.length()))
                .toList();
        List<String> weights = isFile ? List.of(model.path().substring(folder.length())) : weightsAmong(names);
        for (String name : names) {
            if (SideFiles.belongsToModel(name)) {
                download(client, listing.commit, folder + name);
            }
        }
        Path local = cache.snapshot(listing.commit).resolve(folder);
        List<String> shards = withShards(weights, local, names);
        for (String name : names) {
            if (shards.contains(name) || (!isFile && isExtraPart(name))) {
                download(client, listing.commit, folder + name);
            } else if (!Files.exists(local.resolve(name))) {
                notDownloaded.add(name);
            }
        }
    }

    /** Weights that lie beside the model's and are not named as a copy of them, such as a draft head. */
    private static boolean isExtraPart(String name) {
        return name.endsWith(CheckpointFolder.SUFFIX)
                && !name.contains("/")
                && !COPY_OF_WEIGHTS.matcher(name).matches();
    }

    /** The index if there is one, since repositories often hold the same weights twice. */
    private List<String> weightsAmong(List<String> names) {
        List<String> top = names.stream().filter(name -> !name.contains("/")).toList();
        for (String usual : List.of(INDEX, CheckpointFolder.SINGLE_FILE)) {
            if (top.contains(usual)) {
                return List.of(usual);
            }
        }
        List<String> weights = top.stream()
                .filter(name -> name.endsWith(CheckpointFolder.SUFFIX))
                .toList();
        if (weights.isEmpty()) {
            Optional<String> other = names.stream()
                    .filter(name -> name.endsWith(CheckpointFolder.SUFFIX))
                    .findFirst()
                    .or(() -> names.stream()
                            .filter(name -> name.matches(".*\\.(bin|pt|pth|npz|npy)"))
                            .findFirst());
            throw new BadInputException(model + " has no safetensors file at its top: "
                    + other.map(name -> "name one of its files, as in " + HubModel.PREFIX + model.repository() + "/"
                                    + (model.path().isEmpty() ? "" : model.path() + "/") + name
                                    + (name.matches(".*\\.(bin|pt|pth)") ? ", to see how to export that pickle" : ""))
                            .orElse("check the name"));
        }
        return weights;
    }

    private static List<String> withShards(List<String> weights, Path folder, List<String> names) {
        if (!weights.getFirst().endsWith(CheckpointFolder.INDEX_SUFFIX)) {
            return weights;
        }
        try (Arena arena = Arena.ofConfined()) {
            List<String> shards =
                    CheckpointFolder.readIndex(folder.resolve(weights.getFirst()), arena).values().stream()
                            .distinct()
                            .filter(names::contains)
                            .toList();
            return shards.isEmpty() && names.contains(CheckpointFolder.SINGLE_FILE)
                    ? List.of(CheckpointFolder.SINGLE_FILE)
                    : shards;
        }
    }

    private void download(HubClient client, String commit, String file) {
        Path local = cache.snapshot(commit).resolve(file);
        if (Files.exists(local)) {
            return;
        }
        HubDownload download = new HubDownload(client, cache, model.fileAddress(commit, file), file, progress);
        cache.link(local, download.fetch());
        fetched++;
        if (!download.isHashed()) {
            notes.add("the hub states no hash for " + file + ", so only its size was checked");
        }
    }
}
