package dev.fewbits.cli;

import java.util.ArrayDeque;
import java.util.Deque;

/** Builds HTML and SVG. Text and the values of attributes, which are given after their names, always stay text. */
final class Markup {
    private final StringBuilder out = new StringBuilder();
    private final Deque<String> openTags = new ArrayDeque<>();

    Markup open(String tag, Object... attributes) {
        openTags.push(tag);
        return lone(tag, attributes);
    }

    Markup close() {
        out.append("</").append(openTags.pop()).append('>');
        return this;
    }

    /** An HTML element that has no end, such as {@code input}. */
    Markup lone(String tag, Object... attributes) {
        out.append('<').append(tag);
        for (int i = 0; i < attributes.length; i += 2) {
            out.append(' ').append(attributes[i]).append("=\"");
            text(attributes[i + 1] instanceof Double position ? position(position) : attributes[i + 1].toString());
            out.append('"');
        }
        out.append('>');
        return this;
    }

    Markup element(String tag, String text, Object... attributes) {
        return open(tag, attributes).text(text).close();
    }

    Markup shape(String tag, Object... attributes) {
        return open(tag, attributes).close();
    }

    /** An SVG shape that says something when it is pointed at. */
    Markup shapeWithTip(String tag, String tip, Object... attributes) {
        return open(tag, attributes).element("title", tip).close();
    }

    Markup text(String text) {
        SafeText.terminal(text).chars().forEach(character -> {
            switch (character) {
                case '<' -> out.append("&lt;");
                case '>' -> out.append("&gt;");
                case '&' -> out.append("&amp;");
                case '"' -> out.append("&quot;");
                case '\'' -> out.append("&#39;");
                default -> out.append((char) character);
            }
        });
        return this;
    }

    /** For the page's own style and script, and nothing that was read. */
    Markup verbatim(String code) {
        out.append(code);
        return this;
    }

    /** To a tenth of a pixel. */
    static String position(double pixels) {
        return Numbers.exact(Math.rint(pixels * 10) / 10);
    }

    @Override
    public String toString() {
        return out.toString();
    }
}
