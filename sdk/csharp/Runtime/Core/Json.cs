#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;

namespace Tickwire
{
    /// <summary>
    /// A place in a JSON document, since netstandard2.1 has no parser. The native library parses the document at the
    /// first read, and keeps it until no place in it is referred to.
    /// </summary>
    public sealed unsafe class Json
    {
        readonly Lazy<Handle> document;
        readonly string pointer;

        /// <summary>The root of a document. Reading throws if it is not JSON.</summary>
        public Json(string document) : this(ParseLazily(Utf8.Encode(document, nameof(document))), "") { }

        Json(Lazy<Handle> document, string pointer)
        {
            this.document = document;
            this.pointer = pointer;
        }

        /// <summary>A member of this object, which may be missing.</summary>
        public Json this[string key] => new(document, $"{pointer}/{key.Replace("~", "~0").Replace("/", "~1")}");

        /// <summary>An item of this array, which may be missing.</summary>
        public Json this[int index] => this[index.ToString(CultureInfo.InvariantCulture)];

        /// <summary>A string's text, anything else as JSON, or null for what is missing or null.</summary>
        public string? Text => new Scratch().ReadText(this, static (it, buffer) =>
        {
            ResultCode result;
            fixed (byte* at = Utf8.Encode(it.pointer, "key"))
                result = Native.tw_document_get(it.document.Value.AsDocument, at, buffer);
            // Or else the finalizer could destroy the document during the call.
            GC.KeepAlive(it);
            return result;
        });

        /// <summary>The number here, if there is one.</summary>
        public double? Number =>
            double.TryParse(Text, NumberStyles.Float, CultureInfo.InvariantCulture, out double number) ? number : null;

        /// <summary>The whole number here, if there is one. Unlike <see cref="Number"/>, it is exact for all 64 bits.</summary>
        public long? WholeNumber =>
            long.TryParse(Text, NumberStyles.Float, CultureInfo.InvariantCulture, out long number) ? number : null;

        /// <summary>Whether <c>true</c> is here.</summary>
        public bool IsTrue => Text == "true";

        /// <summary>The length of the array here, or 0.</summary>
        public int Count
        {
            get
            {
                nuint count;
                ResultCode result;
                fixed (byte* at = Utf8.Encode(pointer, "key"))
                    result = Native.tw_document_count(document.Value.AsDocument, at, &count);
                GC.KeepAlive(this);
                return result.Check() ? (int)count : 0;
            }
        }

        /// <summary>Reads each item of the array here.</summary>
        public IReadOnlyList<T> ToList<T>(Func<Json, T> read)
        {
            var items = new T[Count];
            for (int index = 0; index < items.Length; index++) items[index] = read(this[index]);
            return items;
        }

        /// <inheritdoc/>
        public override string ToString() => Text ?? "";

        /// <summary>Reads the document for the last time, so that what runs in every frame leaves nothing to finalize.</summary>
        internal T ReadAndFree<T>(Func<Json, T> read)
        {
            using (document.Value) return read(this);
        }

        static Lazy<Handle> ParseLazily(byte[] text) => new(() => Parse(text));

        static Handle Parse(byte[] text)
        {
            TwDocument* document;
            fixed (byte* json = text) Native.tw_document_create(json, &document).Check();
            return new Handle(document);
        }
    }
}
