package org.erne.flink;

import java.io.IOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.erne.host.Parcel;

/** A parcel becomes bytes only where it crosses the network. */
final class ParcelType extends GenericTypeInfo<Parcel> {
  private static final long serialVersionUID = 1;
  static final TypeInformation<Parcel> INSTANCE = new ParcelType();

  private ParcelType() {
    super(Parcel.class);
  }

  @Override
  public TypeSerializer<Parcel> createSerializer(SerializerConfig config) {
    return new Serializer();
  }

  public static final class Snapshot extends SimpleTypeSerializerSnapshot<Parcel> {
    public Snapshot() {
      super(Serializer::new);
    }
  }

  private static final class Serializer extends TypeSerializerSingleton<Parcel> {
    private static final long serialVersionUID = 1;

    @Override
    public boolean isImmutableType() {
      return true;
    }

    @Override
    public Parcel createInstance() {
      return null;
    }

    @Override
    public Parcel copy(Parcel from) {
      return from;
    }

    @Override
    public Parcel copy(Parcel from, Parcel reuse) {
      return from;
    }

    @Override
    public int getLength() {
      return -1;
    }

    @Override
    public void serialize(Parcel parcel, DataOutputView out) throws IOException {
      byte[] bytes = parcel.bytes();
      out.writeInt(bytes.length);
      out.write(bytes);
      out.writeInt(parcel.link);
      out.writeInt(parcel.target);
      out.writeInt(parcel.rows);
    }

    @Override
    public Parcel deserialize(DataInputView in) throws IOException {
      byte[] bytes = new byte[in.readInt()];
      in.readFully(bytes);
      return new Parcel(in.readInt(), in.readInt(), in.readInt(), bytes);
    }

    @Override
    public Parcel deserialize(Parcel reuse, DataInputView in) throws IOException {
      return deserialize(in);
    }

    @Override
    public void copy(DataInputView in, DataOutputView out) throws IOException {
      serialize(deserialize(in), out);
    }

    @Override
    public TypeSerializerSnapshot<Parcel> snapshotConfiguration() {
      return new Snapshot();
    }
  }
}
