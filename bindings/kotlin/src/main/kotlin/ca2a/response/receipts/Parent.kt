package ca2a.response.receipts

import ca2a.response.ffi.ffiLineage

/** Where a receipt stands among others. */
public sealed interface Parent {
    /** It claims no parent. */
    public data object None : Parent

    /** It was made under the grant of the receipt at [index], and names that one. */
    public data class Proven(
        public val index: Int,
    ) : Parent

    /** It claims a parent that is not among the others, or whose grant it was not made under. */
    public data object Unproven : Parent
}

/** Each receipt's parent, in the same order. **Nothing shows that a lineage is complete.** */
public fun lineage(facts: List<Facts>): List<Parent> =
    ffiLineage(facts.map(Facts::link)).map { parent ->
        parent.index?.let { Parent.Proven(it.toInt()) } ?: if (parent.isUnproven) Parent.Unproven else Parent.None
    }
