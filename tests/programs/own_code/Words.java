package org.elsewhere.text;

import java.util.function.Function;

/** Stands for a dependency. */
public class Words {
    public static final Function<String, String> SHOUT = word -> word.toUpperCase() + "!";
    public static final Function<String, Integer> LENGTH = word -> word.length();
}
