package dev.fewbits.explain.internal.kits;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.fewbits.chips.Architecture;
import dev.fewbits.explain.internal.faults.Catalogue;
import dev.fewbits.explain.internal.faults.CodeFormats;
import dev.fewbits.explain.internal.faults.Form;
import dev.fewbits.explain.internal.faults.KnownFault;
import dev.fewbits.explain.internal.quantizer.QuantizerDump;
import dev.fewbits.explain.internal.quantizer.QuantizerJudge;
import dev.fewbits.formats.BadInputException;
import dev.fewbits.formats.Format;
import dev.fewbits.formats.Formats;
import dev.fewbits.internal.samples.QuantizerInputs;
import dev.fewbits.internal.samples.QuantizerInputs.Input;
import dev.fewbits.quant.ScaleRule;
import dev.fewbits.quant.Scheme;
import dev.fewbits.tensor.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The kit for a quantization kernel. */
public record QuantizerKit(Scheme scheme, Format input, int rows, int columns, Optional<Architecture> target, long seed)
        implements KitPlan {
    public QuantizerKit {
        if (scheme.scaleRule().method() == ScaleRule.Method.GIVEN) {
            throw new BadInputException("a kit tests a kernel that finds its scales: drop scale=given from " + scheme);
        }
        if (!List.<Format>of(Formats.F32, Formats.BF16, Formats.F16).contains(input)) {
            throw new BadInputException("a kit's input is f32, bf16 or f16, not " + input);
        }
    }

    @Override
    public void describe(ObjectNode manifest) {
        manifest.put("kernel", "quantize").put("rows", rows).put("columns", columns);
        manifest.put("scheme", scheme.toString()).put("dtype", input.name());
    }

    @Override
    public List<Named> cases() {
        List<Input> inputs = new ArrayList<>(new QuantizerInputs(scheme, input, rows, columns, seed).all());
        inputs.add(new QuantizerInputs(scheme, input, rows, columns % 16 == 0 ? columns + 8 : columns, seed)
                .random(RAGGED, "rows end within a block; the padded copy has NaN beyond them"));
        return inputs.stream()
                .map(each -> new Named(
                        each.name(),
                        each.purpose(),
                        (files, entry, hidden) -> Optional.of(write(each, files, entry, hidden))))
                .toList();
    }

    private Set<KnownFault> write(Input each, KitFiles files, ObjectNode entry, Set<KnownFault> hidden)
            throws IOException {
        QuantizerDump dump = dump(each);
        files.add("input", dump.input);
        if (each.name().equals(RAGGED)) {
            files.addPadded("input", dump.input);
        }
        files.add("expected", dump.output);
        entry.put("columns", dump.columns);
        QuantizerJudge judge = new QuantizerJudge(dump);
        Set<KnownFault> revealed = new HashSet<>(List.of(Catalogue.DEAD_TILES));
        if (dump.hasZeroBlock()) {
            revealed.add(Catalogue.ZERO_BLOCK);
        }
        for (Form form : Catalogue.forms(dump)) {
            if (hidden.contains(form.fault())
                    && !revealed.contains(form.fault())
                    && judge.fit(form.change().apply(dump.right)).isEmpty()) {
                revealed.add(form.fault());
            }
        }
        return revealed;
    }

    private QuantizerDump dump(Input each) {
        Tensor values = each.values().get();
        return new QuantizerDump(values, scheme.quantize(values));
    }

    @Override
    public Set<KnownFault> possibleFaults() {
        Set<KnownFault> faults = new HashSet<>(List.of(Catalogue.DEAD_TILES));
        Catalogue.forms(dump(new QuantizerInputs(scheme, input, 256, 256, seed).random("", "")))
                .forEach(form -> faults.add(form.fault()));
        return faults;
    }

    @Override
    public List<String> notes() {
        Format format = scheme.format();
        return target.filter(chip -> CodeFormats.isFp8(format) && !chip.multiplies(format))
                .map(chip ->
                        List.of(chip + " has no matrix instruction for " + format + ", so it cannot use these codes"))
                .orElse(List.of());
    }
}
