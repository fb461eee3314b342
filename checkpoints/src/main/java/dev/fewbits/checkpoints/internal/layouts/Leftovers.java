package dev.fewbits.checkpoints.internal.layouts;

import dev.fewbits.checkpoints.internal.containers.Contents;
import dev.fewbits.checkpoints.internal.containers.DType;
import dev.fewbits.checkpoints.internal.containers.Names;
import dev.fewbits.checkpoints.internal.containers.StoredTensor;
import dev.fewbits.formats.IntFormat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Keeps codes from being read while something that may belong to them, a tensor or a mark in the header, has no known role. */
final class Leftovers {
    private static final Pattern PARAMETER_WORD = Pattern.compile(
            "(?i)[qw]?scal(es?|ing|er)|inv|inverse|factors?|amax|absmax|zeros?|zp|point|sf|exponents?|quant(izer)?");

    /** Parameters of models that are no scales of codes. */
    private static final Pattern HARMLESS = Pattern.compile(".*(bias|scale_shift.*|(logit|layer)_scale.*|inv_freq)");

    private static final Pattern WEIGHT_PART = Pattern.compile("(?i).*weight.*|w_q|_?q?data|trellis");
    private static final Pattern HEADER_MARK = Pattern.compile("(?i)(?!.*(by|author|version|date|tool)$).*quant.*");
    private static final Pattern WORD_BREAK = Pattern.compile("[._/]+");

    private final Contents contents;
    private final Layout layout;
    private final Set<String> owned;

    // These are filled only when there are codes, which most checkpoints have none of.
    private final NavigableSet<String> strays = new TreeSet<>();
    private final Map<String, List<String>> parametersBySubject = new HashMap<>();
    private final Map<String, List<String>> parametersByPrefix = new HashMap<>();
    private Optional<String> headerMark = Optional.empty();
    private boolean isIndexed;

    Leftovers(Contents contents, Layout layout, Set<String> owned) {
        this.contents = contents;
        this.layout = layout;
        this.owned = owned;
    }

    /** The weight as it is, or marked with what stands in the way of reading it. */
    Weight accountFor(Weight weight) {
        StoredTensor main = weight.main();
        if (!weight.isQuantized() && !mayBeCodes(main)) {
            return weight;
        }
        index();
        String part = Names.partOf(weight.name());
        boolean isDotted = !part.equals(weight.name());
        boolean isLayer = isDotted && WEIGHT_PART.matcher(part).matches();
        Optional<String> cause = companion(weight, isLayer)
                .map(name ->
                        "beside it lies '" + name + "', whose role is unknown and which may change what the codes mean")
                .or(() -> headerMark.map(
                        key -> "its header's metadata has '" + key + "', an unknown mark of quantization"));
        if (weight.isQuantized()) {
            return cause.isEmpty() ? weight : weight.unread(cause.get());
        }
        boolean hasConfig = !contents.config.quantization().isEmpty();
        if (cause.isEmpty() && isLayer && (hasConfig || main.dtype().bits > Byte.SIZE)) {
            cause = Optional.of("it is " + main.slot() + ", which "
                    + (hasConfig
                            ? "is no part of the layout " + layout.name()
                            : "may be packed codes, and no config says how they are packed"));
        }
        // The operands in a kernel's dump stay readable as codes, since the user names their scales.
        return cause.map(why -> isLayer ? weight.unread(why) : weight.doubted(why))
                .orElse(weight);
    }

    /** Wide integers of one axis are shapes and indices, and a mask is called a bias. */
    private static boolean mayBeCodes(StoredTensor tensor) {
        DType type = tensor.dtype();
        return type.isFp8Element()
                || type == DType.F4
                || (type.format instanceof IntFormat
                        && !tensor.name().endsWith("bias")
                        && (tensor.shape().length > 1
                                || (type.bits == Byte.SIZE && tensor.name().endsWith("weight"))));
    }

    private void index() {
        if (isIndexed) {
            return;
        }
        isIndexed = true;
        headerMark = contents.metadata().keySet().stream()
                .filter(key -> !key.startsWith(Contents.OWN_METADATA) && !layout.readsMetadata(key))
                .filter(HEADER_MARK.asMatchPredicate())
                .findFirst();
        for (String name : contents.tensors().keySet()) {
            if (!owned.contains(name)
                    && !layout.isMarker(name)
                    && !HARMLESS.matcher(name).matches()
                    && ActivationScales.inAttention(name, contents).isEmpty()) {
                strays.add(name);
                if (isParameter(name)) {
                    parametersBySubject
                            .computeIfAbsent(subject(name), _ -> new ArrayList<>(1))
                            .add(name);
                }
                if (isParameter(Names.partOf(name))) {
                    parametersByPrefix
                            .computeIfAbsent(Names.prefixOf(name), _ -> new ArrayList<>(1))
                            .add(name);
                }
            }
        }
    }

    private static boolean isParameter(String name) {
        return WORD_BREAK.splitAsStream(name).anyMatch(PARAMETER_WORD.asMatchPredicate());
    }

    /** What a name is about, so that {@code scales.a.b} and {@code a.b_scale} both meet {@code a.b.weight}. */
    private static String subject(String name) {
        return WORD_BREAK
                .splitAsStream(name)
                .filter(word ->
                        !word.equals("weight") && !PARAMETER_WORD.matcher(word).matches())
                .collect(Collectors.joining("."));
    }

    private Optional<String> companion(Weight weight, boolean isLayer) {
        String name = weight.main().name();
        String prefix = Names.prefixOf(name);
        // Stacked experts share their prefix with other stacks, and gpt-oss puts a suffix on the codes too.
        boolean ownsPrefix = isLayer && prefix.equals(Names.prefixOf(weight.name()));
        String stem = ownsPrefix ? name : weight.name().replaceFirst("\\.weight$", "");
        Stream<String> siblings = ownsPrefix
                ? startingWith(prefix).filter(other -> other.indexOf('.', prefix.length()) < 0)
                : weight.isQuantized() ? Stream.empty() : parametersByPrefix.getOrDefault(prefix, List.of()).stream();
        return Stream.of(
                        siblings,
                        startingWith(stem + "_"),
                        startingWith(stem + "."),
                        parametersBySubject.getOrDefault(subject(weight.name()), List.of()).stream())
                .flatMap(Function.identity())
                .filter(other -> !other.equals(name))
                .findFirst();
    }

    private Stream<String> startingWith(String start) {
        return Stream.iterate(strays.ceiling(start), name -> name != null && name.startsWith(start), strays::higher);
    }
}
